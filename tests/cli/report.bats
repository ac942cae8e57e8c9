# export --format html, in headless Chromium. The checks are in tests/browser/report_test.py.

load common
load export
load scenario

# shows CLASS ARGUMENTS...: exports a report, and runs that class of tests on it.
shows() {
	exits 0 export --format html -o report.html "${@:2}"
	browser_python -m unittest "report_test.$1"
}

@test "a reader can zoom, click, search and use the keys, and the page logs and loads nothing" {
	cluster >events
	exits 1 postmortem --json events
	echo "$output" >postmortem.json
	shows TwoHosts events
}

@test "a hostile process name stays text" {
	export HOSTILE_NAME=$'</script><img src=x onerror="document.title=\'broken\'"><!--<script>&lt;@DATA@\e[2J\u202e'
	cluster --comm "$HOSTILE_NAME" >events
	shows HostileName events
	lacks "$(<report.html)" $'\e'
	contains "$(<report.html)" "content=\"default-src 'none'; script-src 'sha256-"
	lacks "$(<report.html)" unsafe-
}

@test "hosts' clocks are brought together" {
	cluster --skew 100 >events
	shows Skewed events
}

@test "a filter thins the timeline, and does not mislead the diagnosis" {
	cluster >events
	shows Filtered -f qpn=360 events
	shows Empty -f qpn=1 events
}

@test "logs with no common clock are not drawn together" {
	cp "$DATA"/logs/{mlx5-health,nccl}.log .
	shows Logs mlx5-health.log nccl.log
}

@test "a large trace is summed up, and says so" {
	cluster --connections 100 --noise 1300 >events
	shows SummedUp events
	# shellcheck disable=SC2154 # set by bats
	contains "$stderr" 'the report sums up'
}

@test "beyond 20,000 QPs, the least troubled are left out, and it says so" {
	jq -nc 'range(1; 20006) | {ts: "2030-03-04T10:00:00Z", qpn: ., event: "qp.create", level: "info"}
		+ if . == 20005 then {event: "cq.error", level: "error"} else {} end' >events
	shows ManyQps events
}

@test "a recording that was cut short is flagged" {
	head -c 3000 "$DATA/format-1/hang.rdt" >cut.rdt
	shows CutShort cut.rdt
}

@test "from logs, each QP has its own lane, and the first cause its host and file" {
	local error='kernel: mlx5_2/1: QP %d error: fatal error (0x88 0x0 0x0)\n'
	# shellcheck disable=SC2059
	printf "2030-03-04T10:00:00+00:00 node-a $error" 515 516 >a.log
	# shellcheck disable=SC2059
	printf "2030-03-04T10:00:01+00:00 node-b $error" 515 >b.log
	shows LoggedQps a.log b.log
}

@test "a card's victims and the vendor's facts are told as in the terminal, and on paper in full" {
	nic 0 node1 host.facts info fw_ver=26.35.1012 link_layer=Ethernet
	for qpn in 10 11 12 13; do
		qp 1 node1 $qpn 100 node2 2$qpn
	done
	hangs 20 node1
	fails 30 node1 10 RETRY_EXC_ERR vendor_err=129
	fails 30 node1 11 RETRY_EXC_ERR vendor_err=129
	on 40 node1 12 qp.stall warn stall=unacknowledged duration_us=15000000
	write_scenario
	exits 1 postmortem events.json
	echo "$output" >postmortem.txt
	shows HungCard events.json
}

@test "the matrix shows a bad link, and among many hosts a bad adapter" {
	cluster --pairs 3 >events
	shows Matrix events
	mkdir hosts && "${RDMATRACE%/sanitized/*}/bench/make_cluster" hosts 40 40 6400 128000 60 few
	shows ManyHosts hosts
}

# report_samples.bats has them all.
@test "the page's diagnosis is postmortem's, for some of the samples" {
	local scene
	for scene in unread-error ecn-at-work a-dmesg-for-each-host infiniband-rank-killed zip-in-a-folder; do
		sample "$DATA/scenes/$scene"/input*
	done
	sample "$DATA/format-1/hang.rdt"
	sample "$DATA"/logs/{mlx5-health,nccl}.log
	browser_python -m unittest samples_test
}
