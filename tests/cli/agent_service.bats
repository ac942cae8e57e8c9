#!/usr/bin/env bats
# The agent's page, log, hook, watchdog and shipping, on events that replay_agent plays to it.
# shellcheck disable=SC2016 # quoted text is for jq

load store
load scenario

setup_file() {
	export STORE=$BATS_FILE_TMPDIR/store SERVER_OWNER=$$
	"$SERVER" clickhouse "$STORE"
}

teardown_file() {
	store_stop
}

setup() {
	common_setup
	use_store "test$BATS_TEST_NUMBER"
	ADDRESS=127.0.0.1:$("$SERVER" port port)
	at 0 node1 trace.start info
}

teardown() {
	cat agent.err page || true
	stop_background
}

start_agent() {
	write_scenario
	in_background agent "$BENCH/replay_agent" events.json -o flight --metrics "$ADDRESS" "$@"
}

# serves LINE...: the page stays in ./page.
serves() {
	local line
	curl --noproxy '*' -sf -o page "$ADDRESS/metrics" || return
	for line; do
		grep -qxF "rdmatrace_$line" page || return
	done
}

@test "a hung card reaches the page, the log, the hook and the store, and systemd hears of the start" {
	rdmatrace ship --init "$URL"
	qp 0 node1 10 100 node2 20
	nic 1 node1 health.miss error miss_count=3
	in_background systemd socat -u UNIX-RECV:notify -
	eventually test -S notify
	NOTIFY_SOCKET=$PWD/notify start_agent --ship "$URL" --on-incident 'cat >>hook.json; exit 3'
	eventually serves 'incidents_open{cause="fw_hang",action="drain_node",device="mlx5_0"} 1' \
		'firmware_up{device="mlx5_0"} 0' 'hook_runs_total{result="failed"} 1' \
		'events_lost_total{where="kernel"} 0' 'ship_backlog_bytes 0'
	same "$(grep -c '^rdmatrace: incident.open 0x[0-9a-f]* fw_hang (drain_node): ' agent.err)" 1
	contains "$(<agent.err)" 'ended with status 3'
	holds "$(<hook.json)" '.event == "incident.open" and .cause == "fw_hang" and .culprit.host == "node1"'
	contains "$(<systemd.out)" 'READY=1WATCHDOG=1'
	if ((EUID == 0)); then
		same "$(ps -o uid= -p "$(pgrep -x -P "$(pgrep -d, -P "$(<agent.pid)")" rdmatrace-http)" | xargs)" 65534
	fi
	end agent TERM
	same "$(rdmatrace dump --json "$URL")" "$(rdmatrace dump --json flight)"
	holds "$(rdmatrace fleet --json "$URL")" '.open | map(.cause) == ["fw_hang"]'
	run ! serves
}

@test "users' names cannot multiply the series, and losses are counted" {
	local i
	for i in {1..70}; do
		echo "{\"ts\":\"2030-01-01T00:00:00Z\",\"host\":\"n\",\"event\":\"qp.existing\",\"level\":\"info\",\"dev\":\"mlx5_0\",\"qpn\":10$i,\"qp_type\":\"RC\",\"state\":\"RTS\",\"pid\":$i,\"comm\":\"a\\\"$i\"}"
	done >names.json
	echo '{"ts":"2030-01-01T00:00:00Z","host":"n","event":"trace.lost","level":"warn","count":7}' >>names.json
	in_background agent "$BENCH/replay_agent" names.json -o flight --metrics "$ADDRESS"
	eventually serves 'queue_pairs{device="mlx5_0",comm="other",state="RTS"} 6' \
		'queue_pairs{device="mlx5_0",comm="a\"1",state="RTS"} 1' 'events_lost_total{where="kernel"} 7'
	same "$(grep -c '^rdmatrace_queue_pairs' page)" 65
	refuses "cannot listen at $ADDRESS" agent -o other --metrics "$ADDRESS"
	end agent KILL || true
	is_gone() { ! serves; }
	eventually is_gone
}

@test "stalled QPs are counted by why, until they resume" {
	local qpn
	for qpn in 10 11 12 13; do qp 0 node1 $qpn 100 node2 $((qpn + 10)); done
	on 1 node1 10 qp.stall info stall=unacknowledged duration_us=60000000
	on 1 node1 11 qp.stall info stall=waiting duration_us=60000000
	on 1 node1 12 qp.stall info stall=waiting duration_us=60000000
	on 1 node1 13 qp.stall info stall=rnr duration_us=60000000
	on 1 node1 13 qp.resume info stall=rnr duration_us=60000000
	start_agent
	eventually serves 'stalled_queue_pairs{stall="unacknowledged"} 1' \
		'stalled_queue_pairs{stall="waiting"} 2' 'stalled_queue_pairs{stall="rnr"} 0' \
		'stalled_queue_pairs{stall="unpolled"} 0'
}
