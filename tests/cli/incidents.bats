#!/usr/bin/env bats
# How postmortem groups a recording's events, and which it takes for the first cause.
# shellcheck disable=SC2154 # `run` sets output

load common
load scenario

@test "a hang is the cause of the failed queries and connections after it, and hits the QPs then open" {
	qp 1 node1 10 100 node2 20
	qp 1 node1 11 101 node2 21
	qp 1 node1 12 102 node2 22
	on 5 node1 12 qp.destroy info reason=call
	qp 1 node1 13 103 node2 23 dev=mlx5_2 pci=0000:41:00.0
	nic 0 node1 host.facts info adapter=ConnectX-6 fw_ver=26.35.1012 ecn_rp=3,4 pfc=off
	nic 15 node1 congestion warn port=1 interval_ms=1000 window_ms=1000 counters.rp_cnp_handled=50000
	hangs 20 node1
	nic 27 node1 fw.cmd_failed error command=QUERY_CONG_STATUS cmd_status=3
	fails 80 node1 10 RETRY_EXC_ERR
	diagnosis_is 'fw_hang node1.10 node1.11'
	holds "$output" '.incidents[0] | .ts == "2026-03-02T09:00:20.000000000Z" and
		.end_ts == "2026-03-02T09:01:20.000000000Z" and .confidence == "certain" and
		.device == "0000:01:00.0" and .outcome == "ongoing" and .action == "drain_node" and
		(.facts | .adapter == "ConnectX-6" and .fw_ver == "26.35.1012" and .ecn_rp == "3,4" and .pfc == "off") and
		(.affected | map(.fate) == ["failed", "hit"]) and
		(.consequences | map(.event) == ["fw.cmd_failed", "cq.error"]) and
		(.episodes | map([.offset_ms, .counters.rp_cnp_handled]) == [[-6000, 50000]])'
}

@test "an error from before the heartbeat can have stopped, or on another card, stays apart" {
	qp 1 node1 10 100 node2 20
	qp 1 node1 13 103 node3 23 dev=mlx5_2 pci=0000:41:00.0 comm=backup
	fails 10 node1 10 RETRY_EXC_ERR
	hangs 20 node1
	fails 40 node1 13 RETRY_EXC_ERR
	diagnosis_is $'retry_exceeded node1.10\nfw_hang\nretry_exceeded node1.13'
}

@test "a program's own mistake is not put down to a hang" {
	qp 1 node1 10 100 node2 20
	hangs 20 node1
	fails 30 node1 10 LOC_PROT_ERR
	diagnosis_is $'fw_hang node1.10\nlocal_protection node1.10'
}

@test "the functions of one card are one incident, and two cards are two" {
	hangs 20 node1
	hangs 21 node1 dev=mlx5_1 pci=0000:01:00.1
	nic 27 node1 health.syndrome error dev=mlx5_1 pci=0000:01:00.1 synd=7
	hangs 22 node1 dev=mlx5_2 pci=0000:41:00.0
	diagnosis_is $'fw_hang\nfw_syndrome'
	holds "$output" '.incidents | map(.device) == ["0000:41:00.0", "0000:01:00.1"]'
}

@test "a virtual machine's adapters on bus 0 are separate cards" {
	hangs 20 node1 pci=0000:00:03.0
	hangs 21 node1 dev=mlx5_1 pci=0000:00:04.0
	diagnosis_is $'fw_hang\nfw_hang'
}

@test "a recovery counts only once the port is back" {
	at 0 node1 trace.start info
	nic 10 node1 health.fatal fatal fatal_sensor=3
	nic 11 node1 health.recovery warn outcome=started
	diagnosis_is device_fatal
	holds "$output" '.incidents[0].outcome == "ongoing"'
	nic 15 node1 health.recovery warn outcome=recovered
	diagnosis_is device_fatal
	holds "$output" '.incidents[0] | .outcome == "degraded" and any(.next_steps[]; .shell // "" | startswith("ip link set"))'
	nic 900 node1 async info type=PORT_ACTIVE port=1
	diagnosis_is device_fatal
	holds "$output" '.incidents[0] | .outcome == "recovered" and .action == "restart_job"'
	nic 920 node1 health.fatal fatal fatal_sensor=3
	nic 921 node1 health.recovery fatal outcome=failed
	diagnosis_is $'device_fatal\ndevice_fatal'
	holds "$output" '.incidents[1].outcome == "failed" and .message == .incidents[1].message'
}

@test "one function that fails to recover fails the card's recovery" {
	nic 10 node1 health.fatal fatal fatal_sensor=3
	nic 11 node1 health.recovery warn outcome=recovered
	nic 12 node1 health.fatal fatal fatal_sensor=3 dev=mlx5_1 pci=0000:01:00.1
	nic 13 node1 health.recovery fatal outcome=failed dev=mlx5_1 pci=0000:01:00.1
	nic 14 node1 async info type=PORT_ACTIVE port=1
	diagnosis_is device_fatal
	holds "$output" '.incidents[0].outcome == "failed"'
}

@test "an unknown error after a heartbeat that stumbled is an incident of its own" {
	nic 10 node1 health.miss warn miss_count=1 window_ms=6000
	at 27 node1 log.unknown error message=rdma_failed via=log
	diagnosis_is unexplained
}

@test "a heartbeat that only stumbles is no incident, and explains nothing" {
	qp 1 node1 10 100 node2 20
	nic 20 node1 health.miss warn miss_count=1 window_ms=3000
	nic 23 node1 health.heartbeat info miss_count=1
	diagnosis_is ''
	fails 21 node1 10 RETRY_EXC_ERR
	diagnosis_is 'retry_exceeded node1.10'
}

@test "a pulled cable is the cause of the link's loss, which a QP made after its return did not share" {
	qp 1 node1 10 100 node2 20
	nic 20 node1 async error type=PORT_ERR port=1
	nic 20.5 node1 health.cable warn cable_status=unplugged
	nic 25 node1 async info type=PORT_ACTIVE port=1
	fails 60 node1 10 RETRY_EXC_ERR
	qp 30 node1 11 101 node3 21
	fails 70 node1 11 RETRY_EXC_ERR
	diagnosis_is $'cable node1.10\nretry_exceeded node1.11'
	holds "$output" '.incidents[0].outcome == "recovered"'
}

@test "the receiver's error is the cause of the sender's, whichever was found first" {
	qp 1 node1 10 100 node2 20
	qp 1 node2 20 200 node1 10
	fails 5 node1 10 REM_INV_REQ_ERR
	fails 5.9 node2 20 LOC_LEN_ERR window_ms=1000
	diagnosis_is 'local_length node1.10 node2.20'
	holds "$output" '.incidents[0].host == "node2"'
}

@test "an error that is found at an exit came before that exit" {
	qp 1 node1 10 100 node2 20
	qp 1 node2 20 200 node1 10
	at 5 node2 proc.exit error pid=200 comm=train signal=6 count=1
	fails 5.1 node2 20 LOC_PROT_ERR window_ms=1000
	on 5.1 node2 20 qp.destroy info reason=exit
	fails 9 node1 10 RETRY_EXC_ERR
	diagnosis_is 'local_protection node1.10 node2.20'
}

@test "an error that the teardown of a killed process raises is not the cause of its death" {
	qp 1 node1 10 100 node2 20
	qp 1 node2 20 200 node1 10
	at 5 node2 proc.exit error pid=200 comm=train signal=9 count=1
	on 5.001 node2 20 qp.destroy info reason=exit
	fails 5.002 node2 20 LOC_QP_OP_ERR
	fails 5.003 node1 10 REM_OP_ERR
	diagnosis_is 'peer_exited node1.10'
}

# killed_peer SKEW: node2's clock is SKEW seconds ahead.
killed_peer() {
	qp 1001 node1 10 100 node2 20
	qp $((1001 + $1)) node2 20 4711 node1 10
	at $((1020 + $1)) node2 proc.exit error pid=4711 comm=train signal=9 count=1
	on $((1020 + $1)).01 node2 20 qp.destroy info reason=exit
	fails 1023.6 node1 10 RETRY_EXC_ERR
}

@test "a killed peer is named, with the time until the retries ran out" {
	killed_peer 0
	diagnosis_is 'peer_exited node1.10'
	holds "$output" '.incidents[0] | .host == "node2" and .facts.pid == 4711 and .facts.signal == 9 and
		(.message | startswith("node2'\''s process 4711 (train) was killed by SIGKILL 3.6 s before node1'\''s retry-exceeded."))'
}

@test "a wrong clock is corrected by a handshake, to within its round trip" {
	killed_peer 600
	on 1000.1 node1 10 cm.send info type=REQ
	on 1600.102 node2 20 cm.recv info type=REQ
	on 1600.2 node2 20 cm.send info type=REP
	on 1000.202 node1 10 cm.recv info type=REP
	diagnosis_is 'peer_exited node1.10'
	holds "$output" '.incidents[0].ts == "2026-03-02T09:17:00.000000000Z" and (.message | contains("3.6 s before")) and
		(.clocks[] | select(.host == "node2")) == {host: "node2", offset_us: 600000000, error_us: 2000, basis: "handshake"}'
}

@test "a handshake that a held-up recorder stamped late does not move a right clock" {
	killed_peer 0
	on 1000.1 node1 10 cm.send info type=REQ
	on 1000.9 node2 20 cm.recv info type=REQ window_ms=798
	on 1000.9 node2 20 cm.send info type=REP window_ms=700
	on 1000.202 node1 10 cm.recv info type=REP
	diagnosis_is 'peer_exited node1.10'
	holds "$output" '(.message | contains("3.6 s before")) and
		(.clocks[] | select(.host == "node2") | .offset_us == 0 and .error_us == 401000)'
}

@test "without a handshake, a clock that is far off is corrected by when the QPs were connected" {
	killed_peer -900
	diagnosis_is 'peer_exited node1.10'
	holds "$output" '(.message | contains("3.6 s before")) and
		(.clocks[] | select(.host == "node2") | .offset_us == -900000000 and .basis == "connecting")'
}

@test "a peer that left after the error did not cause it" {
	qp 1 node1 10 100 node2 20
	qp 1 node2 20 200 node1 10
	fails 10 node1 10 RETRY_EXC_ERR
	at 15 node2 proc.exit error pid=200 comm=train signal=9 count=1
	diagnosis_is 'retry_exceeded node1.10'
	holds "$output" 'any(.incidents[0].findings[]; .message | contains("lost on the way"))'
}

@test "a peer that left when the retries had long been running did not cause them" {
	qp 1 node1 10 100 node2 20
	qp 1 node2 20 200 node1 10
	on 1.1 node1 10 qp.state info from=RTR to=RTS timeout=20 retry_cnt=7
	at 98 node2 proc.exit error pid=200 comm=train signal=9 count=1
	fails 100 node1 10 RETRY_EXC_ERR
	on 100.1 node1 10 cq.error warn wc_status=WR_FLUSH_ERR count=4
	diagnosis_is 'retry_exceeded node1.10'
}

@test "QP numbers that are used again are joined to the ends of their own time" {
	qp 1 node1 10 100 node2 20
	qp 1 node2 20 200 node1 10
	at 5 node2 proc.exit info pid=200 comm=train exit_code=0 count=1
	on 5.01 node2 20 qp.destroy info reason=exit
	on 6 node1 10 qp.destroy info reason=call
	qp 10 node1 10 101 node2 20
	qp 10 node2 20 201 node1 10
	fails 20 node1 10 RETRY_EXC_ERR
	diagnosis_is 'retry_exceeded node1.10'
	holds "$output" '.incidents[0].findings[0].message | contains("train[201] on node2")'
}

@test "a peer's hang is the cause of the errors towards it on other hosts" {
	qp 1 node1 10 100 node2 20
	qp 1 node2 20 200 node1 10
	qp 1 node3 30 300 node2 21
	hangs 20 node2
	fails 70 node1 10 RETRY_EXC_ERR
	fails 71 node3 30 RETRY_EXC_ERR
	diagnosis_is 'fw_hang node1.10 node2.20 node3.30'
	holds "$output" '.incidents[0].host == "node2"'
}

@test "when many hosts fail towards one peer it is named, and the cascade is the same incident" {
	for host in 1 2 3; do
		qp 1 node$host 10 100 node9 $host
		fails 6$host node$host 10 RETRY_EXC_ERR
	done
	qp 1 node3 11 100 node4 40
	qp 1 node4 40 400 node3 11
	at 64 node3 proc.exit warn pid=100 comm=train exit_code=1 count=2
	fails 124 node4 40 RETRY_EXC_ERR
	diagnosis_is 'retry_exceeded node1.10 node2.10 node3.10 node4.40'
	holds "$output" '.incidents[0] | .suspect == "192.0.2.9" and .action == "check_peer" and
		(.message | contains("3 hosts failed towards 192.0.2.9"))'
}

@test "when all hosts fail towards each other, the fabric is suspected and no peer" {
	for from in 1 2 3 4; do
		for to in 1 2 3 4; do
			((from == to)) || qp 1 node$from 1$to 100 node$to 1$from
			((from == to)) || fails 6$from node$from 1$to RETRY_EXC_ERR
		done
	done
	write_scenario
	exits 1 postmortem --json events.json
	holds "$output" '.incidents | length == 1 and (.[0] | .suspect == null and .action == "check_fabric" and (.affected | length) == 12)'
}

@test "of very many incidents the first, the last and the gravest are shown" {
	for minute in {10..49}; do
		at $((minute * 600)) node1 verb.error error verb=reg_mr
	done
	hangs 18100 node1
	write_scenario
	exits 1 postmortem events.json
	same "$(grep -c ^Incident <<<"$output")" 21
	contains "$output" 'Incident 22: fw_hang'
	contains "$output" '... and in between: 11 of reg_mr_failed'
}

@test "a disconnect is an incident only under work in flight" {
	qp 1 node1 10 100 node2 20
	on 5 node1 10 cm.recv info type=DREQ
	on 5 node1 10 cm.event info type=DISCONNECTED
	on 5.1 node1 10 cq.error info wc_status=WR_FLUSH_ERR count=16
	diagnosis_is ''
	on 5.2 node1 10 cq.error info wc_status=WR_FLUSH_ERR opcode=RDMA_WRITE count=3
	diagnosis_is 'peer_disconnected node1.10'
}

@test "a killed process that nobody missed is a note, not an incident" {
	qp 1 node1 10 100 node2 20
	at 5 node1 proc.exit error pid=100 comm=train signal=9 count=1 message=killed
	diagnosis_is ''
	holds "$output" '.notes[0] | contains("train[100] on node1")'
}

@test "two runs that fail alike are two incidents, and one job's processes are one" {
	qp 1 node1 10 100 node2 20
	qp 1 node1 11 101 node3 20
	fails 10 node1 10 RETRY_EXC_ERR
	fails 11 node1 11 RETRY_EXC_ERR
	qp 20 node1 12 102 node2 20
	fails 30 node1 12 RETRY_EXC_ERR
	diagnosis_is $'retry_exceeded node1.10 node1.11\nretry_exceeded node1.12'
}

@test "an overrun hits the QPs of its own queue only" {
	qp 1 node1 10 100 node2 20
	qp 1 node1 11 101 node3 21 comm=other
	on 5 node1 10 async error type=QP_FATAL
	nic 5.001 node1 async error type=CQ_ERR cqn=10 cq_syndrome=1
	fails 5.5 node1 11 RETRY_EXC_ERR
	diagnosis_is $'cq_overrun node1.10\nretry_exceeded node1.11'
}

@test "where the completion was overwritten, the counters give a likely cause" {
	qp 1 node1 10 100 node2 20
	nic 5 node1 counters warn port=1 window_ms=1000 counters.req_cqe_error=1 counters.req_remote_access_errors=1
	on 6 node1 10 qp.state error from=RTS to=ERR window_ms=4000
	diagnosis_is 'remote_access node1.10'
	holds "$output" '.incidents[0].confidence == "likely"'
}

@test "retransmissions that succeed are no failure, and congestion is one only if it loses packets or pauses the port" {
	nic 5 node1 counters warn port=1 window_ms=1000 counters.local_ack_timeout_err=3 counters.req_cqe_error=4 counters.req_cqe_flush_error=4
	nic 50 node1 congestion warn port=1 interval_ms=1000 window_ms=1000 counters.rp_cnp_handled=20
	diagnosis_is ''
	nic 50 node1 counters warn port=1 interval_ms=1000 window_ms=1000 counters.out_of_sequence=9
	nic 900 node1 congestion warn port=1 interval_ms=1000 window_ms=1000 counters.rp_cnp_handled=90000
	diagnosis_is congestion
	nic 1800 node1 congestion warn port=1 interval_ms=1000 window_ms=1000 counters.rx_prio3_pause=900 counters.rx_prio3_pause_duration=400000
	diagnosis_is $'congestion\ncongestion'
	holds "$output" '.incidents | all(.level == "warn" and .action == "check_fabric")'
}

@test "the firmware's refusal is the cause of the verb's failure" {
	at 5 node1 verb.error error dev=mlx5_0 pid=100 comm=train verb=create_qp errno=22
	nic 5.001 node1 fw.cmd_failed error pid=100 comm=train command=CREATE_QP cmd_status=3
	at 5.5 node1 verb.error error dev=mlx5_0 pid=200 comm=other verb=reg_mr errno=12 memlock=65536 length=1048576
	diagnosis_is $'cmd_failed\nreg_mr_failed'
	holds "$output" '.incidents[1].next_steps[0].shell == "ulimit -l unlimited"'
}

@test "a filter takes an incident's own fields, alone or beside those of its events" {
	qp 1 node1 10 100 node2 20 job=j1
	qp 1 node3 30 300 node4 40 job=j3
	hangs 20 node1
	fails 80 node1 10 RETRY_EXC_ERR
	fails 900 node3 30 LOC_PROT_ERR
	diagnosis_is 'fw_hang node1.10' -f cause=fw_hang
	diagnosis_is 'fw_hang node1.10' -f 'action=drain_node and job=j1'
	diagnosis_is '' -f 'action=drain_node and job=j3'
	diagnosis_is 'local_protection node3.30' -f 'not cause=fw_*'
	diagnosis_is 'local_protection node3.30' -f outcome=failed
	diagnosis_is '' -f confidence=possible
}

@test "each incident of the sample logs is found by what its report says of it" {
	local log id filter
	for log in "$DATA"/logs/{mlx5-health,nccl,nvme,pci}.log; do
		exits 1 postmortem --json "$log"
		while read -r id filter; do
			exits 1 postmortem --json -f "incident_id=$id and $filter" "$log"
			holds "$output" "[.incidents[].id] == [\"$id\"]"
		done < <(jq -r '.incidents[:3][] | "\(.id) " + ({cause, confidence, outcome, action, level, host,
			(if .device // "" | test(":") then "pci" else "dev" end): .device} |
			to_entries | map(select(.value) | "\(.key)=\(.value)") | join(" and "))' <<<"$output")
	done
}

@test "a filter picks whole incidents, and --since says what it cut off" {
	qp 1 node1 10 100 node2 20
	hangs 20 node1
	fails 80 node1 10 RETRY_EXC_ERR
	diagnosis_is 'fw_hang node1.10' -f wc_status=RETRY_EXC_ERR
	diagnosis_is '' -f qpn=99
	diagnosis_is 'retry_exceeded node1.10' --since 2026-03-02T09:01:00Z
	holds "$output" 'any(.blind_spots[]; startswith("--since leaves out 1 error"))'
}

@test "an error from before --since does not come back as its counter" {
	local counted='counters warn dev=mlx5_0 port=1 window_ms=1000 counters.req_rnr_retries_exceeded=1'
	qp 1 node1 10 100 node2 20
	fails 59.8 node1 10 RNR_RETRY_EXC_ERR window_ms=500
	at 60.5 node1 "$counted"
	diagnosis_is 'rnr_retry_exceeded node1.10'
	diagnosis_is '' --since 2026-03-02T09:01:00Z
	# Another cause in that sample, another host's sample and a later sample are still news.
	cp scenario alone
	local news
	for news in "60.5 node1 $counted counters.req_remote_access_errors=1" "60.5 node3 $counted" "90 node1 $counted"; do
		cp alone scenario
		at "$news"
		diagnosis_is "$([[ $news == *access* ]] && echo remote_access || echo rnr_retry_exceeded)" \
			--since 2026-03-02T09:01:00Z
	done
	# So is the same sample, if an earlier one has counted that error, or led to its finding.
	local crowded="${counted% *} counters.rnr_nak_retry_err=3 counters.req_cqe_error=2 counters.req_remote_access_errors=1"
	for news in "59.9 node1 $counted" "59.75 node1 $counted" "59.9 node1 $crowded"; do
		grep -v counters alone >scenario
		at "$news"
		at 60.5 node1 "$counted"
		diagnosis_is rnr_retry_exceeded --since 2026-03-02T09:01:00Z
	done
}

@test "lost events and missing signals are blind spots" {
	at 0 node1 trace.start info
	at 0 node1 trace.gap warn probe=cq_ring message=unreadable
	at 1 node1 trace.lost warn count=7
	diagnosis_is ''
	holds "$output" 'any(.blind_spots[]; startswith("The recorder lost 7 events")) and any(.blind_spots[]; contains("cq_ring"))'
}

@test "every cause has a sentence and a next step, even when the input knows nothing else" {
	local time=0 event
	for event in pci.{error,iommu_fault,power,bandwidth} health.{temperature,syndrome,miss,fatal,cable} \
		fw.{init_timeout,cmd_timeout,cmd_failed} eth.{cqe_error,tx_timeout} verb.error \
		'verb.error verb='{reg_mr,modify_qp} 'async type='{PORT_ERR,UPLINK_DOWN,CQ_ERR,QP_FATAL} \
		'cq.error wc_status='{LOC_PROT,LOC_LEN,LOC_QP_OP,MW_BIND,REM_ACCESS,REM_INV_REQ,REM_OP,RETRY_EXC,RNR_RETRY_EXC,WR_FLUSH}_ERR \
		'cm.event type='{REJECTED,UNREACHABLE,ADDR_ERROR} log.unknown \
		'app.status status='{peer_timeout,tcp_fallback,disconnected,no_device,module_mismatch,link_errors,fabric_sm,process_exit,gpu_fault,stall}; do
		at $((time += 1000)) node1 "${event%% *}" error "$([[ $event != *=* ]] || echo "${event#* }")"
	done
	write_scenario
	exits 1 postmortem --json events.json
	holds "$output" '.incidents | (map(.cause) | unique | length) == 45 and
		all(.message | test("^[A-Z][^][{}]+\\. [A-Z][^][{}]+\\.$")) and
		all(.next_steps | length > 0) and all(.[].next_steps[].message; test("[][{}]") | not) and
		all(.[].next_steps[].shell // ""; test("[][]|\\{[a-z_:]+\\}") | not)'
	jq -r '.incidents[].next_steps[].shell // empty' <<<"$output" | bash -n
}

@test "a log line about a recorded QP is that QP's, and adds no incident or victim" {
	qp 1 node1 10 100 node2 20
	fails 10 node1 10 LOC_PROT_ERR window_ms=1000
	at 9.5 node1 cq.error error dev=mlx5_0 qpn=10 comm=mlx5_ib wc_status=LOC_PROT_ERR file=dmesg line=7
	at 9.6 node1 async error dev=mlx5_0 qpn=10 comm=mlx5_ib type=QP_FATAL file=dmesg line=9
	diagnosis_is 'local_protection node1.10'
	holds "$output" '.incidents[0] | .evidence[0].pid == 100 and .facts.comm == "train"'
}

@test "a peer whose recording breaks off is not said to have been well" {
	qp 1 node1 10 100 node2 20
	qp 1 node2 20 200 node1 10
	fails 100 node1 10 RETRY_EXC_ERR
	diagnosis_is 'retry_exceeded node1.10'
	holds "$output" '[.incidents[0].findings[].message] | any(contains("crashed or lost power")) and all(contains("lost on the way") | not)'
}

@test "only heavy congestion during the retries turns the suspicion to the fabric" {
	qp 1 node1 10 100 node2 20
	nic 90 node1 congestion warn port=1 interval_ms=1000 window_ms=1000 counters.rp_cnp_handled=5
	fails 100 node1 10 RETRY_EXC_ERR
	diagnosis_is 'retry_exceeded node1.10'
	holds "$output" '.incidents[0].action == "check_peer"'
	nic 95 node1 congestion warn port=1 interval_ms=1000 window_ms=1000 counters.rp_cnp_handled=50000
	diagnosis_is 'retry_exceeded node1.10'
	holds "$output" '.incidents[0].action == "check_fabric"'
}

@test "a PCI error after a readable syndrome is not its cause" {
	nic 10 node1 health.syndrome error synd=8
	nic 13 node1 pci.error error
	diagnosis_is fw_syndrome
}

@test "links that fall together on several hosts are one incident that names them" {
	nic 10 node1 async error type=PORT_ERR
	nic 10.5 node2 async error type=PORT_ERR
	diagnosis_is link_down
	holds "$output" '.incidents[0] | (.message | contains("switch")) and any(.findings[]; .message | contains("node2"))'
}

@test "a window that holds no event is not called healthy" {
	hangs 20 node1
	diagnosis_is '' --since 2030-01-01
	holds "$output" '.message | startswith("None of the inputs")'
}
