#!/usr/bin/env bats
# What is an incident and what only a note, how sure postmortem is, and whom it blames.
# shellcheck disable=SC2016,SC2154 # quoted text is data; `run` sets output

load common
load scenario

MISS="poll_health:819:(pid 0): device's health compromised - reached miss count"

# kernel SECONDS HOST TEXT...: a line of a syslog.
kernel() {
	echo "$(date -ud "@$((1772442000 + $1))" +%FT%T+00:00) $2 kernel: mlx5_core 0000:3b:00.0${3}"
}

@test "each everyday scene gets the answer that an operator wants" {
	local scene
	for scene in "$DATA"/scenes/*/; do
		run --separate-stderr rdmatrace postmortem --json "$scene"input*
		echo "$scene"
		holds "$(jq --argjson status "$status" --slurpfile want "$scene/expected.json" '{got: ., $status, want: $want[0]}' <<<"$output")" '
			.want as $want | .got.incidents as $all | $all[0] as $first |
			if $want.cause == "none" then .status == 0 and $all == [] and .got.notes != [] else
				.status == 1 and ($first.cause | IN($want.cause, $want.also_right[]?)) and
				($all | length) == ($want.incidents // 1) and
				all("host", "device"; ($want[.] // $first[.]) == $first[.]) and
				($first.message | contains($want.says // "")) and $first.outcome != $want.never_outcome and
				all($want.never_advise[]?; . as $text | $all | map(.next_steps) | tostring | contains($text) | not)
			end'
	done
}

@test "a refused call is an incident only if its program fails of it" {
	at 0 node1 trace.start info
	at 5 node1 verb.error error dev=mlx5_0 pid=100 comm=train verb=reg_mr errno=12
	cp scenario start
	local ending
	for ending in 'info exit_code=0' 'warn signal=15'; do
		cp start scenario
		at 6 node1 proc.exit "$ending" pid=100 comm=train
		diagnosis_is ''
		holds "$output" '.notes[0] | contains("train[100]") and contains("did no harm")'
	done
	cp start scenario
	at 6 node1 proc.exit warn exit_code=1 pid=100 comm=train
	diagnosis_is reg_mr_failed
	holds "$output" '.incidents[0].culprit == {host: "node1", device: "mlx5_0", pid: 100, comm: "train"}'
	# It went on for an hour, and ended for another reason.
	cp start scenario
	at 3600 node1 proc.exit warn exit_code=1 pid=100 comm=train
	diagnosis_is ''
}

@test "a library's probe is not blamed for its program's later failure, but a QP that never connects is" {
	at 0 node1 trace.start info
	at 5 node1 verb.error error dev=mlx5_0 pid=100 comm=train verb=reg_dmabuf_mr errno=9
	qp 6 node1 10 100 node2 20
	at 9 node1 proc.exit warn exit_code=1 pid=100 comm=train
	diagnosis_is ''
	qp 20 node1 11 101 node2 21
	on 21 node1 11 verb.error error verb=modify_qp errno=110 from=RTR to=RTS
	at 900 node1 trace.end info
	diagnosis_is 'modify_qp_failed node1.11'
	on 22 node1 11 qp.state info from=RTR to=RTS
	diagnosis_is ''
}

@test "a stuck command is an incident only if it stays unanswered" {
	at 0 node1 trace.start info
	nic 10 node1 fw.cmd_stuck error command=CREATE_MKEY pid=100 duration_us=2000000
	at 12 node1 trace.end info
	diagnosis_is ''
	holds "$output" '.notes[0] | contains("still unanswered")'
	at 40 node1 trace.end info
	diagnosis_is cmd_timeout
	nic 35 node1 fw.cmd_slow warn command=CREATE_MKEY pid=100 duration_us=27000000
	diagnosis_is ''
}

@test "a syndrome that the firmware rates below an error is a note" {
	nic 10 node1 health.syndrome error synd=1 severity=5
	diagnosis_is ''
	nic 900 node1 health.syndrome error synd=1 severity=3
	diagnosis_is fw_syndrome
}

@test "losses under congestion are weighed against the port's traffic" {
	nic 50 node1 congestion warn port=1 interval_ms=1000 window_ms=1000 packets=12000000 counters.np_ecn_marked_roce_packets=9000
	nic 50 node1 counters warn port=1 interval_ms=1000 window_ms=1000 counters.out_of_sequence=9
	diagnosis_is ''
	nic 500 node1 congestion warn port=1 interval_ms=1000 window_ms=1000 packets=12000000 counters.np_ecn_marked_roce_packets=9000
	nic 500 node1 counters warn port=1 interval_ms=1000 window_ms=1000 counters.out_of_sequence=40000
	diagnosis_is congestion
	holds "$output" '.incidents[0] | .confidence == "certain" and .ts == "2026-03-02T09:08:20.000000000Z"'
}

# stopped SIGNAL_OF_NODE2 ENDING_OF_NODE1
stopped() {
	rm -f scenario
	qp 1 node1 10 100 node2 20
	qp 1 node2 20 200 node1 10
	at 5 node2 proc.exit warn pid=200 comm=train count=1 "signal=$1"
	fails 5.6 node1 10 RETRY_EXC_ERR
	at 6 node1 proc.exit warn pid=100 comm=train count=1 "$2"
}

@test "a cancelled job is a note, and one rank that is stopped alone is not" {
	stopped 15 signal=15
	diagnosis_is ''
	holds "$output" 'any(.notes[]; contains("was cancelled"))'
	stopped 15 exit_code=143
	diagnosis_is ''
	stopped 15 exit_code=1
	diagnosis_is 'peer_exited node1.10'
	# A launcher stops the other ranks when one is killed.
	stopped 9 signal=15
	diagnosis_is 'peer_exited node1.10'
}

@test "waits for a receiver are a stall only while they go on, and the receiver is the culprit" {
	qp 1 node1 10 100 node2 20
	qp 1 node2 20 200 node1 10 dev=mlx5_1 pci=0000:41:00.0
	local second
	for second in {5..20}; do on "$second" node1 10 qp.rnr warn count=30; done
	diagnosis_is 'stall node1.10'
	holds "$output" '.incidents[0] | .host == "node2" and .device == "0000:41:00.0" and .evidence[0].count == 480 and
		.culprit == {host: "node2", device: "0000:41:00.0", pid: 200, comm: "train"}'
	at 60 node1 trace.end info
	diagnosis_is ''
}

@test "unread errors are one incident for each adapter, and an earlier one makes a cause only possible" {
	local second
	for second in 0 4000 8000; do kernel $second node1 ': mlx5_frob:1:(pid 5): frobnication failed, err -5'; done >log
	exits 1 postmortem --json log
	holds "$output" '.incidents | map([.cause, .host, .device, (.evidence | length)]) == [["unexplained", "node1", "0000:3b:00.0", 3]]'
	{ kernel 0 node1 ': mlx5_frob:1:(pid 5): frobnication failed, err -5' && kernel 20 node1 ": $MISS"; } >log
	exits 1 postmortem --json log
	holds "$output" '.incidents | length == 1 and (.[0] | .cause == "fw_hang" and .confidence == "possible" and
		(.before | map(.line)) == [1] and .consequences == [] and any(.findings[]; .message | contains("came first")))'
	{ kernel 0 node1 ": $MISS" && kernel 20 node1 ': mlx5_frob:1:(pid 5): frobnication failed, err -5'; } >log
	exits 1 postmortem --json log
	holds "$output" '.incidents | map([.cause, .confidence]) == [["fw_hang", "certain"]]'
}

@test "a driver that starts again proves nothing, and a port that comes up does" {
	kernel 0 node1 ': poll_health:803:(pid 0): Fatal error 3 detected' >log
	kernel 1 node1 ': mlx5_health_try_recover:340:(pid 141): starting health recovery flow' >>log
	kernel 5 node1 ': mlx5_health_try_recover:346:(pid 141): health recovery succeeded' >>log
	exits 1 postmortem --json log
	holds "$output" '.incidents[0].outcome == "unknown" and .action == "drain_node" and (.message | contains("recovered") | not)'
	kernel 9 node1 ' eth0: Link up' >>log
	exits 1 postmortem --json log
	holds "$output" '.incidents[0].outcome == "recovered" and .action == "restart_job"'
}

@test "a heartbeat that stops again straight after a restart has not recovered, in a log too" {
	{
		kernel 0 node1 ": $MISS"
		kernel 100 node1 ': firmware version: 26.35.1012'
		kernel 103 node1 ' eth0: Link up'
		kernel 110 node1 ": $MISS"
	} >log
	exits 1 postmortem --json log
	holds "$output" '.incidents | map([.cause, .outcome]) == [["fw_hang", "unknown"]]'
}

@test "two hosts called localhost stay two, as logs and as recordings" {
	kernel 0 localhost ': poll_health:803:(pid 0): Fatal error 1 detected' >a.log
	{ kernel 3 localhost ': poll_health:803:(pid 0): Fatal error 3 detected' &&
		kernel 4 localhost ': firmware version: 26.35.1012' && kernel 9 localhost ' eth0: Link up'; } >b.log
	exits 1 postmortem --json a.log b.log
	holds "$output" '.incidents | map([.file, .outcome]) == [["a.log", "unknown"], ["b.log", "recovered"]]'

	at 0 localhost trace.start info boot_id=one
	hangs 20 localhost
	write_scenario && rdmatrace export --format rdt -o one.rdt events.json && rm scenario
	at 1 localhost trace.start info boot_id=two
	nic 40 localhost health.heartbeat info
	write_scenario && rdmatrace export --format rdt -o two.rdt events.json
	exits 1 postmortem --json one.rdt two.rdt
	holds "$output" '.incidents | map([.outcome, .facts.boot_id]) == [["ongoing", "one"]]'
}

@test "a host that was booted again is the same host, and two that ran at once under one name are not" {
	at 0 node1 trace.start info boot_id=one uptime=5000
	hangs 20 node1
	write_scenario && mv events.json first.json && rm scenario
	at 400 node1 trace.start info boot_id=two uptime=60
	nic 403 node1 health.heartbeat info
	write_scenario
	exits 1 postmortem --json first.json events.json
	holds "$output" '.incidents[0].outcome == "recovered"'
	sed -i s/uptime=60/uptime=6000/ scenario && write_scenario
	exits 1 postmortem --json first.json events.json
	holds "$output" '.incidents[0].outcome == "ongoing"'
}

@test "a short name is the one host that has it as its first label" {
	local retry='transport/net_ib.cc:1 NCCL WARN NET/IB: Got completion from peer 192.0.2.9<1> with status=12 opcode=0 len=0 vendor err 129 (Send)'
	kernel 0 gpu1 ' eth0: Link down' >kernel.log
	echo "[2026-03-02 09:00:20] gpu1.dc-a:1:2 [0] $retry" >job.log
	exits 1 postmortem --json --tz UTC kernel.log job.log
	holds "$output" '.incidents | map(.cause) == ["link_down"]'
	echo "[2026-03-02 09:00:20] gpu1.dc-b:1:2 [0] $retry" >>job.log
	exits 1 postmortem --json --tz UTC kernel.log job.log
	holds "$output" '.incidents | map(.cause) == ["link_down", "retry_exceeded"]'
}

@test "an empty name is no adapter, also on a host that is merged with another" {
	local rest='"ts":"2026-03-02T09:00:00Z","event":"cq.error","level":"error","wc_status":"LOC_PROT_ERR"'
	printf '{%s,"host":"%s","dev":"","qpn":7,"file":"a.log"}\n' "$rest" node1 "$rest" node1.example.com >events.json
	exits 1 postmortem --json events.json
	holds "$output" '.incidents | length > 0 and all(has("device") | not)'
}

@test "an unnamed log never puts its fault on a named host" {
	echo '[Mon Mar  2 09:00:01 2026] mlx5_core 0000:3b:00.0: poll_health:803:(pid 0): Fatal error 1 detected' >dmesg.txt
	kernel 3 node1 ': firmware version: 26.35.1012' >syslog
	kernel 9 node1 ' eth0: Link up' >>syslog
	exits 1 postmortem --json --tz UTC dmesg.txt syslog
	holds "$output" '.incidents | map([.host, .culprit.host, .outcome]) == [[null, null, "unknown"]]'
	lacks "$output" 'off node1'
}

@test "the top-level action is that of the gravest incident that is not over" {
	at 0 node1 trace.start info
	nic 10 node1 health.fatal fatal fatal_sensor=3
	nic 15 node1 health.recovery warn outcome=recovered
	nic 16 node1 async info type=PORT_ACTIVE port=1
	diagnosis_is device_fatal
	holds "$output" '.action == "restart_job"'
	nic 900 node1 pci.bandwidth warn
	diagnosis_is $'device_fatal\npci_bandwidth'
	holds "$output" '.action == "fix_config"'
	diagnosis_is '' --since 2030-01-01
	holds "$output" '.action == "none" and .all_clear == false'
}

@test "folded events are counted as the timeline counts them" {
	qp 1 node1 10 100 node2 20
	on 5 node1 10 qp.retransmit warn count=3
	on 5.5 node1 10 qp.retransmit warn count=4
	fails 6 node1 10 RETRY_EXC_ERR
	on 6.1 node1 10 cq.error warn wc_status=WR_FLUSH_ERR count=32
	write_scenario
	exits 1 postmortem events.json
	contains "$(xargs -0 echo <<<"$output" | tr -s ' \n' ' ')" 'Before it -1.000 qp.retransmit'
	contains "$output" '6 more like it'
	contains "$output" '31 more like it'
	exits 0 timeline events.json
	contains "$output" ' x7'
	contains "$output" ' x32'
}

@test "a file that was not read is named in the text, the JSON and the page" {
	mkdir inputs
	kernel 0 node1 ' eth0: Link up' >inputs/syslog
	head -c 4096 "$RDMATRACE" >inputs/core
	seq 100000 | sed 's/^/[ 1.000000] line /' | gzip | head -c 90000 >inputs/messages.gz
	exits 0 postmortem --json inputs/{syslog,core}
	holds "$output" '.all_clear == false and (.message | endswith("1 other file was passed over."))'
	holds "$(rdmatrace postmortem --json inputs/syslog)" .all_clear
	exits 0 postmortem inputs
	contains "${lines[0]}" '1 file could not be read in full'
	contains "$output" 'inputs/core: it is not text'
	exits 0 postmortem --json inputs
	holds "$output" '.all_clear == false and (.unread_files | map([.file, .status]) | sort) ==
		[["inputs/core", "passed_over"], ["inputs/messages.gz", "damaged"]]'
	rdmatrace export --format html -o page.html inputs
	contains "$(<page.html)" '"all_clear":false,"unread_files":[{"file":"inputs/core"'
	rdmatrace export --format html --redact -o page.html inputs
	contains "$(<page.html)" '"status":"damaged"'
	lacks "$(<page.html)" messages.gz
}

@test "without an RDMA device, health cannot tell, and says only that" {
	[[ ! -e /sys/class/infiniband ]] || skip 'this machine has RDMA'
	run -2 "$RDMATRACE" health
	[[ $output == 'unknown: no RDMA device was found ('*')' ]]
}

# link_errors SECONDS COUNTERS: a sample of node1's port.
link_errors() {
	printf '{"ts":"%s","host":"node1","event":"counters","level":"warn","dev":"mlx5_0","port":1,"interval_ms":5000,"counters":{%s}}\n' \
		"$(date -ud "@$((1772442000 + $1))" +%FT%TZ)" "$2"
}

@test "link errors are an incident when they keep coming faster than is tolerated" {
	for second in 0 600 1200 1800 2400 3000 3600 4200; do link_errors $second '"symbol_error":15'; done >slow.json
	link_errors 0 '"symbol_error":9000' >burst.json
	{
		link_errors 0 '"link_downed":1,"symbol_error":900'
		link_errors 5 '"symbol_error":900'
		link_errors 10 '"symbol_error":900'
		link_errors 15 '"symbol_error":900'
	} >retrained.json
	for healthy in slow burst retrained; do exits 0 postmortem $healthy.json; done
	for second in 0 60 120 180; do link_errors $second '"symbol_error":50'; done >decaying.json
	exits 1 postmortem --json decaying.json
	holds "$output" '.incidents | map([.cause, .confidence, .action]) == [["link_errors", "likely", "check_fabric"]]'
}

@test "in a log, a bond that moves to one leg has lost that leg, and one that loses both has lost its link" {
	{
		kernel 0 node1 ' eth0: Link down'
		kernel 0 node1 ': lag map: port 1:2 port 2:2'
	} >leg.log
	exits 1 postmortem --json leg.log
	holds "$output" '.incidents | map(.cause) == ["uplink_down"]'
	kernel 1 node1 ' eth1: Link down' | sed s/3b:00.0/3b:00.1/ >>leg.log
	exits 1 postmortem --json leg.log
	holds "$output" '.incidents | length > 0 and all(.cause == "link_down")'
}
