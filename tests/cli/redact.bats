# export --redact

load common
load export

PRIVATE=$DATA/redact/private.jsonl
SECRETS=(gpu1 gpu2 corp.example trainer 192.0.2. 198.51.100. 203.0.113. db8:77 vault7 secretjob
	job_4242 slurm alice nightingale 5eca7ab1e b007b007 beef0 be:ef0 be:ef:0 73517351 41414)

# redacted ARGUMENTS...: the events of the redacted recording, as JSON.
redacted() {
	rdmatrace export --format rdt --redact -o - "$@" | rdmatrace dump --json -
}

# The diagnosis without its names.
findings() {
	rdmatrace postmortem --json "$@" | jq -c '[.incidents[] | [.cause, .confidence, .outcome, .action,
		.ts, .uptime, (.affected, .evidence, .consequences, .findings, .next_steps | length)]],
		[.clocks[].offset_us]'
}

# secrets_in FORMAT OPTIONS...: those of $SECRETS that the export holds.
secrets_in() {
	rdmatrace export -o out --format "$@" events "$PRIVATE"
	[[ $1 != rdt ]] || { rdmatrace dump --json out >text && mv text out; }
	for secret in "${SECRETS[@]}"; do
		if grep -qiF "$secret" out; then echo "$secret"; fi
	done
}

@test "no name, address, GUID or log text is left in any format" {
	cluster >events
	for format in rdt perfetto html; do
		same "$(secrets_in "$format")" "$(printf '%s\n' "${SECRETS[@]}")"
		same "$(secrets_in "$format" --redact)" ''
	done
}

@test "a name gets the same stand-in in every field and sentence" {
	cluster >events
	output=$(redacted events "$PRIVATE")
	lines_hold "$output" 'map(select(.event == "trace.gap").message) == [
		"process-1 of host-3 in /cgroup-1 cannot reach host-2, x.domain-1, 240.0.3.1:4791, [2001:db8:0:1::1]:1 or 240.0.3.2@o2ib"]'
	lines_hold "$output" 'map(select(.qpn == 9) | [.host, .comm, .cgroup, .local, .peer, .peer_oob]) ==
		[["host-3", "process-1", "/cgroup-1", "fe80::1", "2001:db8:0:1::1", "240.0.2.1"]]'
	lines_hold "$output" 'map(select(.event == "cq.error") | [.host, .local, .peer]) ==
		[["host-1.domain-1", "240.0.1.1", "240.0.1.2"]]'
}

@test "what a vendor needs stays" {
	output=$(redacted "$PRIVATE")
	lines_hold "$output" '[.[] | .driver_version, .fw_ver, .netdev, .status | values] ==
		["4.17.70.1", "26.35.1012", "netdev-1", "ens1f0np0", "reconnected"]'
	lines_hold "$output" 'any(.comm == "nvme_rdma") and any(.dev == "mlx5_0") and all(has("log_text") | not)'
}

@test "a builder's words in a version go, and a distribution's stay" {
	for version in 6.1.0-alice+ 5.15.0-1053-Acme2.corp 24.10-1.1.4_müller 5.14.0-427.13.1.el9_4.x86_64 \
		6.8.0-1021-azure 6.12.0-rc3-g1a2b3c4d5e6f-dirty 5.4.17-2136.el8uek.aarch64; do
		jq -nc --arg v "$version" '{event: "host.facts", level: "info", kernel: $v, driver_version: $v},
			{event: "trace.gap", level: "warn", message: "no /lib/modules/\($v)/x.ko"}'
	done >events
	output=$(redacted events)
	lines_hold "$output" '[.[].kernel | values] == ["6.1.0-custom3+", "5.15.0-1053-custom1.custom2", "24.10-1.1.4_custom5",
		"5.14.0-427.13.1.el9_4.x86_64", "6.8.0-1021-azure", "6.12.0-rc3-custom4-dirty", "5.4.17-2136.el8uek.aarch64"]'
	lines_hold "$output" 'all(.kernel == .driver_version) and .[1].message == "no /lib/modules/6.1.0-custom3+/x.ko"'
}

@test "jobs and pods are replaced, and ranks stay" {
	echo '{"event":"trace.gap","level":"warn","job":"48213","pod":"llm-worker-7","rank":3,"world_size":8,
		"message":"llm-worker-7 of 48213"}' >events
	holds "$(redacted events)" '[.job, .pod, .rank, .world_size, .message] == ["job-1", "pod-1", 3, 8, "pod-1 of job-1"]'
}

@test "names that no field has are not left in an incident's sentence, a call or a complaint" {
	cat >events <<-'END'
		{"event":"incident.update","level":"error","host":"n1","incident_id":"0x5b1c09e2d47a","cause":"stall","message":"2 ranks wait for nightingale[7] of job 42 on vault7"}
		{"event":"qp.create","level":"info","qpn":"secretjob","alice":1}
		{"event":"corp.example","level":"info"}
	END
	echo 'error: rdma_create_trainer_link failed: Invalid argument' >job.log
	SECRETS=(nightingale 'job 42' vault7 5b1c09e2d47a secretjob alice corp.example trainer)
	for format in rdt perfetto html; do
		rdmatrace export --format $format --redact -o out events job.log
		[[ $format != rdt ]] || { rdmatrace dump --json out >text && mv text out; }
		for secret in "${SECRETS[@]}"; do
			same "$format $(grep -oF "$secret" out)" "$format "
		done
	done
	lines_hold "$(redacted events job.log)" '[.[] | .cause, .verb | values] | sort ==
		["create_custom1_custom2", "stall"]'
}

@test "the calls of the sample logs keep their names" {
	same "$(redacted "$DATA"/logs/*.log | jq -r '.verb | values' | sort -u)" \
		"$(rdmatrace dump --json "$DATA"/logs/*.log | jq -r '.verb | values' | sort -u)"
}

@test "a filter sees the originals, and names that it leaves out are still replaced" {
	output=$(redacted -f 'host=gpu1* and event=trace.gap' "$PRIVATE")
	holds "$output" '.message | startswith("process-1 of host-2 in /cgroup-1")'
}

@test "--names tells the owner which is which, and never goes into the export" {
	exits 0 export --format html --redact --names names -o out "$PRIVATE"
	lines_hold "$(<names)" 'any(. == {field: "host", redacted: "host-2", original: "vault7"})
		and any(. == {field: "comm", redacted: "process-1", original: "secretjob"})'
	refuses 'is the export itself' export --format html --redact --names ./same -o same "$PRIVATE"
	lacks "$(<same)" vault7
	refuses 'needs --redact' export --format html --names names -o out "$PRIVATE"
}

@test "no stand-in is itself an original" {
	cat >events <<-'END'
		{"ts":"2030-03-04T10:00:00Z","host":"host-1","event":"cm.listen","level":"info","comm":"process-1","local":"fe80::1"}
	END
	holds "$(redacted events)" '[.host, .comm, .local] == ["host-2", "process-2", "fe80::2"]'
}

@test "a process named like a word does not show through our own sentences" {
	cluster --comm peer | grep cq.error | jq -c '.message = "the peer did not acknowledge, and the retries ran out" | del(.vendor_err)' >events
	holds "$(redacted events)" '.comm == "process-1" and (.message | startswith("the peer did not"))'
}

@test "a full subnet overflows into another" {
	for i in {0..255}; do
		printf '{"ts":"2030-03-04T10:00:00Z","event":"gid.add","level":"info","local":"192.0.2.%d"}\n' "$i"
	done >events
	lines_hold "$(redacted events)" 'map(.local) | unique | length == 256'
}

@test "the ends still join, and the diagnosis is the same" {
	cluster --skew 100 >events
	redacted events >shared
	same "$(findings shared)" "$(findings events)"
	contains "$(findings shared)" '[["link_down"'
	rdmatrace export --format perfetto --redact -o trace.json events
	holds "$(<trace.json)" '.traceEvents | map(select(.ph == "s")) | length == 3'
}

@test "every log's diagnosis is the same" {
	for log in "$DATA"/logs/*.log; do
		rdmatrace export --format rdt --redact -o - "$log" >shared.rdt
		same "$log $(findings shared.rdt)" "$log $(findings "$log")"
	done
}

@test "two copies of one log still make one incident" {
	line='mlx5_core 0000:3b:00.0: poll_health:825:(pid 0): device'\''s health compromised - reached miss count'
	echo "[  100.000000] $line" >dmesg
	echo "2030-03-04T10:00:00+00:00 vault7 kernel: $line" >syslog
	rdmatrace export --format rdt --redact -o shared.rdt dmesg syslog
	same "$(findings shared.rdt)" "$(findings dmesg syslog)"
	holds "$(rdmatrace postmortem --json shared.rdt)" '.incidents | length == 1'
}
