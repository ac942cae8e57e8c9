#!/usr/bin/env bats
# `fleet`, on files and on the store, and the summary of many hosts in `postmortem`.
# shellcheck disable=SC2016,SC2154 # quoted text is for jq; `run` sets stderr

load scenario
load shared_store

# agent HOST FIRMWARE LAST_HEARTBEAT
agent() {
	at 0 "$1" trace.start info
	nic 0 "$1" host.facts info "fw_ver=$2"
	at 60 "$1" trace.heartbeat info
	at "$3" "$1" trace.heartbeat info
}

# flaps SECONDS HOST
flaps() {
	nic "$1" "$2" async error port=1 type=PORT_ERR
	nic $(($1 + 5)) "$2" async info port=1 type=PORT_ACTIVE
}

# A morning, 10,000 s after 09:00.
a_night() {
	agent node1 28.39.1002 10000
	agent node2 28.39.1002 10000
	agent node3 28.41.1000 10000
	agent node4 28.41.1000 5000
	agent node5 28.41.1000 6000
	at 6001 node5 trace.end info
	hangs 1000 node1
	nic 1020 node1 health.heartbeat info miss_count=3
	qp 8000 node2 20 200 node3 30 job=j4242 rank=0
	qp 8000 node3 30 300 node2 20 job=j4242 rank=1
	hangs 9000 node2
	fails 9008 node3 30 RETRY_EXC_ERR
	flaps 2000 node3
	flaps 4000 node3
	flaps 7000 node3
	sort -sn -o scenario scenario
	write_scenario
}

# shift_to_now START: prints the scenario, with its second 0 at that many seconds since 1970.
shift_to_now() {
	write_scenario
	jq -c --argjson shift $(($1 - 1772442000)) \
		'.ts |= (.[:19] + "Z" | fromdate + $shift | todate)[:-1] + .[19:]' events.json
}

@test "it tells what is broken, what fails again and again, and who is silent" {
	a_night
	exits 1 fleet --json events.json
	holds "$output" '.host_count == 5 and .agent_count == 5 and .incident_count == 5 and
		(.open | map([.cause, .culprit.host, .action, .job])) == [["fw_hang", "node2", "drain_node", "j4242"]] and
		(.silent | map([.host, .stopped])) == [["node5", true], ["node4", false]] and
		(.by_port | map([.host, .device, .count])) == [["node3", "0000:01:00.0", 3]] and
		(.by_firmware | map([.fw_ver, .count, .adapter_count, .hosts])) == [["28.39.1002", 2, 2, ["node1", "node2"]]] and
		(.by_host | map([.host, .count])) == [["node3", 3], ["node1", 1], ["node2", 1]] and
		(.by_job | map([.job, .causes])) == [["j4242", ["fw_hang"]]] and
		(.by_cause | map([.cause, .count])) == [["link_down", 3], ["fw_hang", 2]]'
	exits 1 fleet events.json
	contains "$output" '5 hosts, as of 2026-03-02 11:46:40 UTC: 5 incidents, of which 1 is open. 2 of 5 agents went silent.'
	contains "$output" 'drain_node: fw_hang on node2, mlx5_0, job j4242'
	grep -qE '^node3 +0000:01:00.0 +3 .* link_down' <<<"$output"
	grep -qE '^node4 .*10:23:20 UTC +gave no notice' <<<"$output"
	exits 0 fleet --until 2026-03-02T09:02:00Z events.json
	contains "$output" 'no incident was found. 0 of 5 agents went silent.'
}

@test "the store gives the answers of the files" {
	local options
	a_night
	rdmatrace ship "$URL" events.json
	for options in '' '--since 2026-03-02T10:45:00Z' '-f host=node3' '-f job=j4242' '-f cause=fw_hang'; do
		# shellcheck disable=SC2086 # several words
		set -- fleet --json --until 2026-03-02T11:46:40Z $options
		exits 1 "$@" "$URL"
		same "$(jq . <<<"$output")" "$(rdmatrace "$@" events.json | jq .)"
	done
	holds "$output" "[.by_cause[].cause] == [\"fw_hang\"] and
		.host_count == $(rdmatrace fleet --json events.json | jq .host_count) and .host_count > 1"
	# Files may be old copies, but a store in which all are silent is not well.
	holds "$(rdmatrace fleet --json "$URL")" '.silent | length == 5'
}

@test "what is still broken is listed though it broke before --since, and what is over is not" {
	local input
	a_night
	rdmatrace ship "$URL" events.json
	for input in events.json "$URL"; do
		exits 1 fleet --json --since 2026-03-02T11:45:00Z --until 2026-03-02T11:46:40Z "$input"
		holds "$output" '.incident_count == 1 and (.open | map([.cause, .culprit.host])) == [["fw_hang", "node2"]]'
	done
}

@test "a fault from before a restart of the trace is not said to be open" {
	agent node1 28.39.1002 1000
	nic 100 node1 async error port=1 type=PORT_ERR
	at 500 node1 trace.start info
	sort -sn -o scenario scenario
	write_scenario
	exits 0 fleet events.json
	contains "$output" 'run `rdmatrace health` there'
	lacks "$output" 'Broken now'
}

@test "it names what it could not read" {
	head -c 3000 "$DATA/format-1/hang.rdt" >cut.rdt
	holds "$(rdmatrace fleet --json cut.rdt 2>/dev/null)" '.blind_spots[0] | startswith("cut.rdt: it is incomplete")'
	refuses 'fleet needs an input' fleet
	refuses 'takes no --until' fleet --follow --until 5 cut.rdt
}

# follows INPUT DELIVER: a peer's failure is told once, and then as part of its late cause.
follows() {
	local start=$((EPOCHSECONDS - 2000))
	agent node1 28.39.1002 61
	agent node2 28.39.1002 61
	qp 100 node1 10 100 node2 20
	qp 100 node2 20 200 node1 10
	fails 200 node1 99 LOC_PROT_ERR dev=mlx5_1 qpn=99
	shift_to_now $start >part1.json
	$2 part1.json
	in_background follower rdmatrace fleet --follow --json "$1"
	eventually grep -q following follower.err

	rm scenario
	fails 1990 node1 10 RETRY_EXC_ERR
	shift_to_now $start >part2.json
	$2 part2.json
	eventually grep -q retry_exceeded follower.out
	rm scenario
	hangs 1982 node2
	shift_to_now $start >part3.json
	$2 part3.json
	eventually grep -q fw_hang follower.out
	sleep 2
	end follower INT
	lines_hold "$(<follower.out)" 'map([.event, .cause, .host]) == [["incident.open", "retry_exceeded", "node1"],
		["incident.update", "fw_hang", "node2"]] and .[0].id == .[1].id and
		(.[1].affected | map(.qpn) | sort) == [10, 20]'
}

to_store() {
	rdmatrace ship "$URL" "$1"
}

to_folder() {
	mv "$1" folder/
}

@test "--follow tells incidents that span hosts, from the store" {
	follows "$URL" to_store
}

@test "--follow tells them from a folder" {
	mkdir folder
	follows folder to_folder
}

@test "a straggler on another host raises no error, and is found in the store all the same" {
	local node second start=$((EPOCHSECONDS - 61))
	for node in 1 2 3; do
		qp 0 node$node 10 100 node$((node % 3 + 1)) 10 job=j42 rank=$node world_size=3
	done
	for second in {5..60..5}; do
		for node in 1 2 3; do
			at "$second" node$node traffic info "pid=100 comm=train job=j42 rank=$node world_size=3" \
				"interval_ms=5000 sends=100 polling_pct=$((node == 2 ? 7 : 73))"
		done
	done
	shift_to_now $start >job.json
	to_store job.json
	exits 1 fleet --json "$URL"
	holds "$output" '.open | map([.cause, .culprit.host, .job]) == [["straggler", "node2", "j42"]]'
	in_background follower rdmatrace fleet --follow --json "$URL"
	eventually grep -q straggler follower.out
	lines_hold "$(head -n 1 follower.out)" 'map([.cause, .culprit.rank]) == [["straggler", 2]]'
}

@test "postmortem leads with a summary when many hosts were hit, and only then" {
	local node
	for node in {1..12}; do
		qp 1 "node$node" 10 100 node99 20
		((node > 9)) || fails $((node * 400)) "node$node" 10 LOC_PROT_ERR
		((node <= 9)) || hangs 5000 "node$node"
	done
	write_scenario
	exits 1 postmortem events.json
	same "${lines[0]}" '12 incidents hit 12 hosts. The gravest follows the table.'
	grep -qE '^local_protection +9 .* node1 node2 node3 and 6 more$' <<<"${lines[2]}"
	grep -qE '^fw_hang +3 .* node10 node11 node12$' <<<"${lines[3]}"
	exits 1 postmortem -f 'host=node1*' events.json
	lacks "$output" 'incidents hit'
}
