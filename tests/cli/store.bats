#!/usr/bin/env bats
# `ship`, and the store's URL as an input. store_embedded.bats runs these on a current ClickHouse.
# shellcheck disable=SC2016,SC2154 # quoted text is for jq or SQL; `run` sets stderr

load scenario
load shared_store

# agree INPUT ARGUMENTS...: the command gives the same for the store as for INPUT, and not nothing.
agree() {
	local expected
	expected=$(rdmatrace "${@:2}" "$1") || (($? == 1))
	[[ $expected ]]
	same "$(rdmatrace "${@:2}" "$URL")" "$expected"
}

@test "a cluster's events come back as they were, once, however often they are sent" {
	cluster files 6 120 2400
	exits 0 ship "$URL" files
	contains "$stderr" "sent $(rdmatrace dump files | wc -l) events to $URL"
	rdmatrace ship "$URL" files/gpu00{1,2}.rdt
	agree files dump --json
	agree files timeline --json
	agree files postmortem --json
	agree files postmortem
	rdmatrace export --format rdt -o copy.rdt "$URL"
	agree copy.rdt dump --json

	[[ ${STORE_ENGINE-} ]] && return
	(($(sql 'SELECT uniqExact(host) FROM events_v1_shard' 1) > 0))
	(($(sql 'SELECT uniqExact(host) FROM events_v1_shard' 2) > 0))
}

@test "each released recording comes back as it was" {
	local file name
	for file in "$DATA"/format-1/*.rdt; do
		name=$(basename "$file" .rdt | tr -c 'a-z\n' _)
		init_store "$name" --keep-days 3650
		use_store "$name"
		rdmatrace ship "$URL" "$file"
		agree "$file" dump --json
		agree "$file" postmortem --json
	done
}

@test "rows as version 1 wrote them are read, and are the rows that it writes today" {
	curl --noproxy '*' -sS --fail-with-body -H 'Content-Encoding: gzip' \
		--data-binary "@$DATA/store-1/hang.rows.gz" \
		"http://127.0.0.1:$(<"$STORE/1/port")/?database=$DATABASE&insert_distributed_sync=1&query=INSERT+INTO+events_v1+FORMAT+TSV"
	agree "$DATA/format-1/hang.rdt" dump --json
	rdmatrace ship "$URL" "$DATA/format-1/hang.rdt"
	same "$(sql 'SELECT uniqExact(category, host, ts, id) FROM events_v1')" 116
}

@test "equal events of one instant are all kept, and a stepped clock keeps their order" {
	local line='"host":"n1","event":"qp.retransmit","level":"warn","qpn":7'
	cat >events.json <<-END
		{"ts":"2030-01-01T10:00:00Z","t":0,"uptime":100,$line}
		{"ts":"2030-01-01T10:00:00Z","t":0,"uptime":100,$line}
		{"ts":"2029-12-31T09:00:01Z","t":1,"uptime":101,$line}
	END
	rdmatrace ship "$URL" events.json
	rdmatrace ship "$URL" events.json
	agree events.json dump --json
	lines_hold "$(rdmatrace dump --json "$URL")" 'map(.uptime) == [100, 100, 101]'
}

@test "every sort of filter and window picks what it picks in the files" {
	local filter
	cluster files 4 40 800
	rdmatrace ship "$URL" files
	while read -r filter; do
		agree files dump --json -f "$filter"
	done <<-'END'
		event=cq.* and level>=error
		event!=qp.* and not host=gpu001
		qpn>=300 or counters.np_cnp_sent<250
		not qpn<300
		peer=10.1.0.0/16 or not peer=10.0.0.0/12 and local!=10.2.0.1
		peer=10.0.0.2
		cgroup=*task_[1-3] and not comm=data*
		comm!=python3 and dev>mlx5_1
		not wc_status!=WR_FLUSH_ERR and t>60 and uptime<86519.5
		cm_id=0x4dac190003 or qp_id>0x4dac190010000000
		ts>2030-03-17T17:48:00Z
	END
	agree files dump --json --since 2030-03-17T17:47:10Z --until 2030-03-17T17:47:40Z
	agree files dump --json --since 30 --until 60
}

@test "a filter is applied by the server, which a reader may only read" {
	needs_real_server
	cluster files 4 40 800
	rdmatrace ship "$URL" files
	exits 0 dump -f 'wc_status=REM_ACCESS_ERR' "${URL/\/\////reader@}"
	((${#lines[@]} == 2))
	most_rows() {
		[[ $(sql "SELECT max(result_rows) FROM system.query_log WHERE user = 'reader' AND
			query LIKE '%numbers.name%REM_ACCESS_ERR%'") == 2 ]]
	}
	eventually most_rows
	exits 1 postmortem -f host=gpu002 "${URL/\/\////reader@}"
	exits 1 fleet "${URL/\/\////reader@}"
}

@test "a window in mid-job gives the report of the files, from the state that SQL finds" {
	CLUSTER_SECONDS=3000 cluster files 5 100 2000
	rdmatrace ship "$URL" files
	# The link falls at 18:16:40, and the QPs were made in the first five minutes.
	local window=(--since 2030-03-17T18:15:00Z --until 2030-03-17T18:20:00Z)
	# The clocks are compared by the connections that are read, so times can differ by microseconds.
	local untimed='.incidents[] | {id, message, findings, next_steps, affected, evidence, consequences}'
	same "$(rdmatrace postmortem --json "${window[@]}" "$URL" | jq "$untimed")" \
		"$(rdmatrace postmortem --json "${window[@]}" files | jq "$untimed")"
	holds "$(rdmatrace postmortem --json "${window[@]}" "$URL")" \
		'.incidents | map([.cause, .host]) == [["link_down", "gpu003"]] and (.[0].affected | length) > 3'
}

@test "a job's post-mortem takes its hosts and the peer that it failed towards, and no others" {
	qp 1 node1 10 100 node2 20 job=j4242 rank=0
	qp 1 node2 20 200 node1 10 job=j4242 rank=1
	qp 1 node1 11 100 node3 30 job=j4242 rank=0
	qp 1 node3 30 300 node1 11
	qp 1 node4 40 400 node5 50 job=j77
	hangs 1000 node3
	hangs 1000 node4
	fails 1008 node1 11 RETRY_EXC_ERR
	write_scenario
	rdmatrace ship "$URL" events.json
	grep -v '"host":"node4"' events.json >their.json
	agree their.json postmortem --json -f job=j4242 --since 2026-03-02T09:15:00Z
	exits 1 postmortem --json -f job=j4242 --since 2026-03-02T09:15:00Z "$URL"
	holds "$output" '.incidents | map([.cause, .host]) == [["fw_hang", "node3"]]'
	agree their.json postmortem --json -f 'job=j4242 and cause=fw_hang' --since 2026-03-02T09:15:00Z
	exits 1 postmortem --json -f cause=fw_hang "$URL"
	holds "$output" '[.incidents[].host] | sort == ["node3", "node4"]'
	rdmatrace export --format perfetto -o job.json -f job=j4242 "$URL"
	lacks "$(<job.json)" node4
	refuses 'has no event that matches the filter' postmortem -f job=j4243 "$URL"
}

# busy_hosts FOLDER FIRST END: eight minutes of them, there and in the store.
busy_hosts() {
	mkdir "$1"
	"$BENCH/simulate_fleet" "$@" 480 0 >/dev/null
	"$BENCH/simulate_fleet" "$URL" "${@:2}" 480 0 >/dev/null
}

# The most events with fields that one of the reader's queries has fetched.
most_fetched() {
	sql "SELECT max(result_rows) FROM system.query_log WHERE user = 'reader' AND
		query LIKE '%numbers.name%gpu0300%'"
}

@test "a large job's traffic is fetched only if a rank may be slow, and the report is the files'" {
	busy_hosts hung-card 290 330
	busy_hosts slow-rank 512 552
	local reader=$URL
	[[ ${STORE_ENGINE-} ]] || reader=${URL/\/\////reader@}
	URL=$reader agree hung-card postmortem --json -f job=4242
	agree slow-rank postmortem --json -f job=4243
	exits 1 fleet --json --until 2030-03-17T17:54:40Z "$URL"
	holds "$output" '.by_cause | map(.cause) | sort == ["fw_hang", "straggler"]'

	[[ ${STORE_ENGINE-} ]] && return
	# 40 hosts have 137 events at their start, 8 heartbeats and 1,536 of traffic.
	has_fetched_few() { (($(most_fetched) / 40 == 145)); }
	eventually has_fetched_few
}

@test "strangers' text stays text, in rows and in queries" {
	local name=$'a\'); DROP TABLE layout; --\\ %s \t\xc3\xa9'
	jq -nc --arg name "$name" '{ts: "2030-01-01T00:00:00Z", host: $name, job: $name, comm: $name,
		event: "cq.error", level: "error", wc_status: "LOC_PROT_ERR", qpn: 1, counters: {($name): 1}}' >events.json
	rdmatrace ship "$URL" events.json
	agree events.json dump --json -f "job=\"${name//\\/\\\\}\" or comm=\"*'); DROP*\""
	agree events.json postmortem --json
}

@test "what cannot be stored is counted, and fails the command" {
	echo '[ 5.000000] mlx5_core 0000:3b:00.0: poll_health:819:(pid 0): device'"'"'s health compromised - reached miss count' >dmesg
	echo "2030-01-01T00:00:00+00:00 gpu1 kernel: $(<dmesg)" >syslog
	exits 2 ship "$URL" dmesg syslog
	contains "$stderr" 'left out 1 event with no host or no date'
	agree syslog dump --json
}

@test "an answer that is cut short, or ends in an error, gives no report" {
	cluster files 4 40 800
	rdmatrace ship "$URL" files
	start_proxy
	echo cut-rows >fault
	refuses 'its answer is cut short' postmortem "$PROXY_URL"
	echo fail-after-rows >fault
	refuses 'Code: 241. Memory limit exceeded' dump "$PROXY_URL"
	echo web-page >fault
	refuses "its answer is not one of ClickHouse's" ship "$PROXY_URL" files
	end proxy TERM || true
	refuses "$PROXY_URL: the connection is refused" fleet "$PROXY_URL"
}

@test "rows that a later release wrote are named, and its tables are refused" {
	rdmatrace ship "$URL" "$DATA/format-1/hang.rdt"
	sql "INSERT INTO events_v1 (day, category, host, ts, event, level)
		SELECT day, 'trouble', host, ts, 'qp.future', level FROM events_v1 LIMIT 1"
	names_it() { rdmatrace postmortem "$URL" | grep -q 'skipped 1 row that only a newer'; }
	eventually names_it
	sql 'INSERT INTO layout VALUES (0, 2, 30)'
	refuses 'has tables of version 2, and this rdmatrace knows up to 1' dump "$URL"
	run ! init_store "$DATABASE"
	refuses 'ship --init` makes them' dump "${URL}x"
}

@test "--init keeps the events and the retention, and old days go" {
	local days
	for days in 1 5 9; do
		jq -nc --argjson days $days '{ts: (now - $days * 86400 | todate), host: "n", event: "trace.start", level: "info", count: $days}'
	done >events.json
	rdmatrace ship "$URL" events.json
	init_store "$DATABASE"
	contains "$(tail -n 1 init.err)" 'keeps events for 3650 days'
	lines_hold "$(rdmatrace dump --json "$URL")" 'map(.count) == [9, 5, 1]'
	init_store "$DATABASE" --keep-days 5
	are_dropped() { lines_hold "$(rdmatrace dump --json "$URL")" 'map(.count) == [5, 1]'; }
	eventually are_dropped

	if [[ ${STORE_ENGINE-} ]]; then
		refuses 'was made without --cluster' ship --init --cluster fleet "$URL"
		rdmatrace ship --init --sql "${URL}_by_hand" | tr '\n;' ' \n' | while read -r statement; do
			sql "$statement"
		done
		exits 0 dump "${URL}_by_hand"
	else
		refuses 'was made with --cluster' ship --init "$URL"
	fi
}

@test "TLS checks the server's certificate and name, and the password comes from a file" {
	needs_real_server
	local at
	at=":$(<"$STORE/1/tls-port")/$DATABASE?password_file=secret"
	printf '\xef\xbb\xbf%s\r\n' "agent's: secret" >secret
	exits 0 ship "clickhouses://agent@127.0.0.1$at&ca_file=$STORE/cert.pem" "$DATA/format-1/hang.rdt"
	URL="clickhouses://agent@127.0.0.1$at&ca_file=$STORE/cert.pem" agree "$DATA/format-1/hang.rdt" dump
	refuses 'its certificate is not trusted: self-signed' dump "clickhouses://agent@127.0.0.1$at"
	refuses 'its certificate is not trusted: hostname mismatch' dump \
		"clickhouses://agent@localhost$at&ca_file=$STORE/cert.pem"
	refuses 'TLS fails' dump "${URL/clickhouse/clickhouses}"
	refuses 'cannot read certificates from secret' dump "clickhouses://127.0.0.1$at&ca_file=secret"
	"${RDMATRACE%/*/*}/static/rdmatrace" dump \
		"clickhouses://agent@127.0.0.1$at&ca_file=$STORE/cert.pem" | grep -q health.miss
	"${RDMATRACE%/*/*}/static/rdmatrace" dump "${URL/127.0.0.1/localhost}" | grep -q health.miss

	echo hunter2 >secret
	refuses 'Wrong password' dump "clickhouses://agent@127.0.0.1$at&ca_file=$STORE/cert.pem"
	lacks "$stderr" hunter2
}

@test "a wrong URL or option is refused, and a password in it is not repeated" {
	local url at=${URL#*//}
	for url in "clickhouse://agent:hunter2@$at" "$URL?password=hunter2"; do
		refuses 'put it in a file' dump "$url"
		lacks "$stderr" hunter2
	done
	refuses "a store's URL is" ship "http://agent:hunter2@$at" file
	lacks "$stderr" hunter2
	refuses "a store's URL is" dump clickhouse:///db
	refuses 'takes letters, digits and _' dump "$URL;x"
	refuses 'takes only password_file=PATH and ca_file=PATH' dump "$URL?insecure=1"
	refuses 'would cross the network in the clear' dump 'clickhouse://agent@ch1.invalid?password_file=nothing'
	refuses 'No such file' dump 'clickhouse://agent@ch1.invalid?password_file=nothing&plain_password=yes'
	refuses 'ca_file is for TLS' dump "$URL?ca_file=x"
	refuses 'No such file' dump "$URL?password_file=nothing"
	refuses 'needs an input' ship "$URL"
	refuses 'are for --init' ship --keep-days 3 "$URL" file
	refuses '--keep-days takes a number' ship --init --keep-days 0 "$URL"
}
