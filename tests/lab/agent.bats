#!/usr/bin/env bats
# One agent on the model card, shipping to a real ClickHouse. The tests run in order.
# lab: full
# shellcheck disable=SC2016 # quoted text is for the guest, or for jq

bats_require_minimum_version 1.5.0
load trace

SERVER=$BATS_TEST_DIRNAME/../../tools/fleet/server

start_store() {
	"$SERVER" clickhouse "$STORE"
}

start_agent() {
	guest 'rdmatrace agent --config agent.conf 2>agent.err & echo $! >pid
		wait_until -t 120 eval "sleep 0.5; curl -sf -o /dev/null 127.0.0.1:9477/healthz"'
}

setup_file() {
	export STORE=$BATS_FILE_TMPDIR/store SERVER_OWNER=$$ URL
	start_store
	local port
	port=$(<"$STORE/1/port")
	URL=clickhouse://127.0.0.1:$port
	"$RDMATRACE" ship --init "$URL"
	lab_boot --nic --reach "$port"
	printf %s "agent's: secret" >"$OUT/password"
	cat >"$OUT/agent.conf" <<-END
		output = /out/flight
		metrics = 127.0.0.1:9477
		on-incident = cat >>/out/hook.json; [ ! -e /out/hang ] || sleep 600; exit 3
		ship = clickhouse://agent@203.0.113.100:$port?password_file=/out/password&plain_password=yes
		ship-interval = 2
	END
	guest mlx5_up
	start_agent
}

teardown_file() {
	lab_halt
	"$SERVER" stop "$STORE"
}

# serves PATTERN: waits for a whole line of the page. The page stays in $OUT/page.
serves() {
	guest <<-END
		has_line() { sleep 0.5; curl -sf -o page 127.0.0.1:9477/metrics && grep -qxE ${1@Q} page; }
		wait_until -t 60 has_line || { cat page agent.err; exit 1; }
	END
}

@test "it serves all that top does, without privileges, and listens nowhere else" {
	guest 'as_alice provoke idle --hold >held & wait_until grep -q hold held'
	serves 'rdmatrace_queue_pairs.device="mlx5_0",comm="provoke",state="RTS". 2'
	serves 'rdmatrace_firmware_up.device="mlx5_0". 1'
	guest 'rdmatrace top --format prometheus >top'
	[[ ! $(comm -23 <(grep -v '^#' "$OUT/top" | cut -d' ' -f1 | sort) <(cut -d' ' -f1 "$OUT/page" | sort)) ]]
	run ! grep incidents_open "$OUT/page"

	run -0 guest 'ss -Hltnup'
	[[ ${#lines[@]} == 1 && $output == *127.0.0.1:9477*rdmatrace-http* ]]
	run -0 guest "awk '/^(Uid|CapPrm|NoNewPrivs):/ { print \$2 }' /proc/\$(pgrep -x rdmatrace-http)/status | xargs"
	[[ $output == '65534 0000000000000000 1' ]]
	guest 'pgrep -x rdmatrace-http | xargs kill -KILL'
	serves 'rdmatrace_ports 1'
}

@test "a stopped heartbeat reaches the page, the log, the hook and the store" {
	guest 'fault heartbeat-stop'
	serves 'rdmatrace_incidents_open.cause="fw_hang",action="drain_node",device="mlx5_0". 1'
	serves 'rdmatrace_firmware_up.device="mlx5_0". 0'
	serves 'rdmatrace_device_up.device="mlx5_0". 0'
	serves 'rdmatrace_hook_runs_total.result="failed". [1-9]'
	[[ $(grep -c '^rdmatrace: incident.open 0x[0-9a-f]* fw_hang (drain_node): ' "$OUT/agent.err") == 1 ]]
	holds "$(head -n 1 "$OUT/hook.json")" \
		'.event == "incident.open" and .cause == "fw_hang" and .culprit.host == "node1"'
	serves 'rdmatrace_ship_backlog_bytes 0'
	holds "$("$RDMATRACE" fleet --json "$URL")" '.agent_count == 1 and (.open | map(.cause)) == ["fw_hang"]'

	guest 'fault heal'
	serves 'rdmatrace_firmware_up.device="mlx5_0". 1'
	serves 'rdmatrace_device_up.device="mlx5_0". 1'
}

@test "through a hook that hangs, a store that is down and kill -9, every event arrives once" {
	"$SERVER" stop "$STORE"
	guest 'touch hang; as_alice provoke local-protection >first; wait_until grep -q local_protection hook.json
		as_alice provoke churn --count 20 >/dev/null'
	serves 'rdmatrace_ship_failures_total [1-9][0-9]*'
	serves 'rdmatrace_ship_backlog_bytes [1-9][0-9]*'
	serves 'rdmatrace_events_lost_total.where="kernel". 0'
	guest 'kill -KILL $(<pid); rm hang; wait_until eval "! pgrep rdmatrace >/dev/null"; mv agent.err killed.err'
	start_store
	start_agent
	guest 'pid=$(<pid); kill -TERM $pid; wait_until test ! -e /proc/$pid/fd/0'

	events_of() { "$RDMATRACE" dump --json "$1" | jq -c 'del(.t)'; }
	diff <(events_of "$OUT/flight") <(events_of "$URL")
	holds "$(events_of "$URL" | jq -s .)" '.[-1].event == "trace.end" and any(.event == "trace.heartbeat") and
		(map(select(.event == "qp.create" and .uid == 1000)) | length) >= 24'
	run ! grep -r "s: secret" "$OUT"/{flight,agent.err,killed.err,page}
}
