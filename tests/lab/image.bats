#!/usr/bin/env bats
# lab: full
# lab: once
# The image under Debian's podman, started as the chart's DaemonSet asks. The tests run in order.
# shellcheck disable=SC2016 # quoted text is for the guest, or for jq

load ../cli/common
load ../make
load lab

SERVER=$ROOT/tools/fleet/server
CHART=$ROOT/deploy/kubernetes/chart

setup_file() {
	local podman
	command -v micromamba >/dev/null || skip "helm comes from conda-forge, by micromamba"
	PATH=$("$SERVER" conda kubernetes-helm kubernetes-client)/bin:$PATH
	podman=$("$SERVER" unpack podman crun)
	make_here image >/dev/null
	SERVER_OWNER=$$ "$SERVER" clickhouse "$BATS_FILE_TMPDIR/store"
	STORE=$(<"$BATS_FILE_TMPDIR/store/1/port")
	export STORE
	"$BUILT/rdmatrace" ship --init "clickhouse://127.0.0.1:$STORE"
	lab_boot --nic --reach "$STORE"
	cp "$BUILT/$(rdmatrace --version | tr ' ' _)_oci.tar" "$OUT/image.tar"
	guest -t 300 "mlx5_up; podman_up ${podman@Q}; podman load -i image.tar
		echo 203.0.113.100 store.example >>/etc/hosts
		mkdir -p /var/lib/rdmatrace /var/log/pods /run/store
		(umask 377; echo \"agent's: secret\" >/run/store/password)"
}

teardown_file() {
	[[ ${OUT-} ]] || return 0
	lab_halt
	"$SERVER" stop "$BATS_FILE_TMPDIR/store"
}

# start_agent SETTINGS: does a kubelet's work, with /run/store for the Secret's volume.
start_agent() {
	local options
	options=$(helm template rdmatrace "$CHART" -s templates/daemonset.yaml --set "image.repository=rdmatrace,keep=64M,$1" |
		kubectl annotate --local -f - -o json a=b | jq -r '.spec.template.spec | . as $pod | .containers[0] | [
			(select($pod.hostPID) | "--pid=host"),
			(select($pod.hostNetwork) | "--network=host", "--uts=host"),
			(.securityContext | (select(.privileged) | "--privileged"),
				(select(.readOnlyRootFilesystem) | "--read-only", "--read-only-tmpfs=false"),
				"--cap-drop=\(.capabilities.drop[]?)", "--cap-add=\(.capabilities.add[]?)"),
			(.volumeMounts[] | . as $mount | $pod.volumes[] | select(.name == $mount.name) |
				"--volume=\(.hostPath.path // "/run/store"):\($mount.mountPath):\(if $mount.readOnly then "ro" else "rw" end)"),
			.image, .command[], (.args[] | sub("\\$\\(NODE_IP\\)"; "203.0.113.15"))] | @sh')
	guest -t 300 "podman run -d --name agent --pull never $options
		wait_until -t 200 eval 'sleep 1; busybox wget -qO- http://203.0.113.15:9477/healthz 2>/dev/null' ||
			{ podman logs agent; false; }"
}

# stop_agent NAME: leaves its log in NAME.log.
stop_agent() {
	guest "podman stop -t 30 agent; podman logs agent &>$1.log"
	same "$(guest "podman inspect -f '{{.State.ExitCode}}' agent; podman rm agent >/dev/null")" 0
	same "$(guest 'cat /sys/kernel/tracing/kprobe_events')" ''
}

# await_metric PATTERN
await_metric() {
	guest "wait_until -t 60 eval \"sleep 1; busybox wget -qO- http://203.0.113.15:9477/metrics | grep ${1@Q}\""
}

# problem_detector: runs the plugin's command as a pod would that has the image as a volume.
problem_detector() {
	guest "podman run --rm --pull never --privileged --network host --uts host \
		--mount type=image,source=rdmatrace:$(rdmatrace --version | cut -d ' ' -f 2),target=/opt/rdmatrace \
		-v /var/lib/rdmatrace:/var/lib/rdmatrace:ro -v /sys/kernel/tracing:/sys/kernel/tracing \
		rdmatrace:$(rdmatrace --version | cut -d ' ' -f 2) \
		$(jq -r '.rules[0] | [.path, .args[]] | @sh' "$CHART/rdma-monitor.json")"
}

@test "the same files give the same image" {
	"$ROOT/tools/package/image" "$(rdmatrace --version | cut -d ' ' -f 2)" x86_64 "$BUILT/static/rdmatrace" again.tar
	cmp again.tar "$OUT/image.tar"
}

@test "privileged, it sees a card hang, runs its hook, and ships to a store that it knows by name" {
	start_agent "ship.url=clickhouse://agent@store.example:$STORE?plain_password=yes,ship.passwordSecret=store,extraArgs={--on-incident,echo hooked}"
	run -0 problem_detector
	same "$output" 'ok: 1 of 1 RDMA port active, and no fault that holds now'
	guest 'fault heartbeat-stop'
	await_metric 'incidents_open.cause=.fw_hang'
	run -1 problem_detector
	contains "$output" 'drain: fw_hang: '
	guest 'fault heal'
	await_metric 'firmware_up.* 1'
	stop_agent privileged
	contains "$(<"$OUT/privileged.log")" hooked
	lacks "$(<"$OUT/privileged.log")" warning
	exits 1 postmortem --json "clickhouse://127.0.0.1:$STORE"
	holds "$output" '.incidents | map([.cause, .host, .outcome]) == [["fw_hang", "node1", "recovered"]]'
}

@test "with capabilities alone, it names a pod's failed QP, and lacks only what the manual says" {
	guest 'rm -r /var/lib/rdmatrace/*'
	start_agent privileged=false
	guest <<-'EOF'
		uid=1c2d3e4f-0000-4000-8000-000000000001
		mkdir -p /var/log/pods/team_trainer-0_$uid /sys/fs/cgroup/kubepods/pod$uid
		(echo 0 >/sys/fs/cgroup/kubepods/pod$uid/cgroup.procs; RANK=3 WORLD_SIZE=4 as_alice provoke retry --linger 3)
	EOF
	await_metric 'incidents_open.cause=.retry_exceeded'
	stop_agent capabilities
	guest 'rdmatrace dump --json /var/lib/rdmatrace >capabilities.json'
	lines_hold "$(<"$OUT/capabilities.json")" 'map(select(.wc_status == "RETRY_EXC_ERR") | [.pod, .rank]) ==
		[["trainer-0", 3]]'
	lines_hold "$(<"$OUT/capabilities.json")" 'map(select(.event == "trace.gap" and .level != "info").probe) |
		unique == ["ecn_state", "kernel_log"]'
}
