#!/usr/bin/env bats
# lab: full
# The Helm chart, against a real API server. That has no kubelet, so no pod runs.
# shellcheck disable=SC2016,SC2154 # quoted text is for jq; `run` sets output

load common

SERVER=$ROOT/tools/fleet/server
CHART=$ROOT/deploy/kubernetes/chart

setup_file() {
	command -v micromamba >/dev/null || skip "helm and the API server come from conda-forge, by micromamba"
	PATH=$("$SERVER" conda kubernetes-helm kubernetes-client)/bin:$PATH
	SERVER_OWNER=$$ "$SERVER" kubernetes "$BATS_FILE_TMPDIR/cluster"
	export KUBECONFIG=$BATS_FILE_TMPDIR/cluster/kubeconfig KUBECACHEDIR=$BATS_FILE_TMPDIR/cache
	kubectl create namespace rdmatrace
	kubectl label namespace rdmatrace pod-security.kubernetes.io/enforce=privileged
	kubectl -n rdmatrace create serviceaccount default
}

teardown_file() {
	"$SERVER" stop "$BATS_FILE_TMPDIR/cluster"
}

# apply_chart [OPTIONS]: installs or upgrades it, and sets POD to the pod that the DaemonSet would make,
# as the server admits it.
apply_chart() {
	local options=(rdmatrace "$CHART" -n rdmatrace --set image.repository=rdmatrace "$@")
	helm template "${options[@]}" | kubectl create --dry-run=server --validate=strict -f -
	helm upgrade --install --reset-values "${options[@]}"
	POD=$(kubectl -n rdmatrace get daemonset rdmatrace -o json |
		jq '.spec.template | .apiVersion = "v1" | .kind = "Pod" | .metadata.name = "agent"' |
		kubectl -n rdmatrace create --dry-run=server -o json -f - | jq .spec)
}

# is_refused MESSAGE SETTINGS
is_refused() {
	run -1 helm template rdmatrace "$CHART" --set "$2"
	contains "$output" "$1"
}

@test "it installs with only the image's name, and gets no access to the cluster" {
	helm lint --strict "$CHART" --set image.repository=rdmatrace
	apply_chart
	holds "$POD" '.hostPID and .hostNetwork and .automountServiceAccountToken == false and
		(.containers[0] | .securityContext.privileged and .args == ["--keep=1G", "--metrics=$(NODE_IP):9477"])'
	same "$(jq -r '.containers[0].image' <<<"$POD")" "$(rdmatrace --version | tr ' ' :)"
	same "$(kubectl -n rdmatrace get configmap,role,rolebinding -o name)" ''
}

@test "it upgrades to every other setting, whose options the agent knows" {
	cat >values.yaml <<-'END'
		image: {tag: "7", pullPolicy: Never}
		imagePullSecrets: [{name: pull}]
		recordings: "/mnt/a: b"
		keep: 5G
		metrics: {port: 9000, ipv6: true}
		ship: {url: "clickhouses://agent@ch1:8443/db", passwordSecret: password, caSecret: ca}
		extraArgs: [--disable, pauses, --ship-interval, 30, --on-incident, 'echo "a: b" >&2']
		privileged: false
		problemDetector: true
		nodeSelector: {rdma: "true"}
		affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {
		  nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: Exists}]}]}}}
		priorityClassName: system-node-critical
		podAnnotations: {a: b}
		resources: {limits: {memory: 1Gi}}
	END
	apply_chart -f values.yaml
	holds "$POD" '.nodeSelector.rdma == "true" and .priority > 0 and .affinity.nodeAffinity != null and
		.volumes[1].hostPath.path == "/mnt/a: b" and
		(.volumes[3].projected | .defaultMode == 256 and [.sources[].secret.name] == ["password", "ca"]) and
		(.containers[0] | .image == "rdmatrace:7" and .securityContext.privileged == null and
			.ports[0].hostPort == 9000 and .args == ["--keep=5G", "--metrics=[$(NODE_IP)]:9000",
			"--ship=clickhouses://agent@ch1:8443/db?password_file=/etc/rdmatrace/password&ca_file=/etc/rdmatrace/ca.crt",
			"--disable", "pauses", "--ship-interval", "30", "--on-incident", "echo \"a: b\" >&2"])'
	mapfile -t options < <(jq -r '.containers[0].args[]' <<<"$POD")
	exits 0 agent --help "${options[@]}"
	kubectl -n rdmatrace get configmap rdmatrace-problem-detector -o jsonpath='{.data.rdma-monitor\.json}' |
		cmp - "$CHART/rdma-monitor.json"
}

@test "a mistake in the values is named" {
	is_refused 'set image.repository' keep=1G
	is_refused metrcs image.repository=r,metrcs.port=1
	is_refused /ship/url image.repository=r,ship.url=http://ch1
	is_refused 'must not hold a password' image.repository=r,ship.url=clickhouse://a:b@ch1
	is_refused 'in the clear' image.repository=r,ship.url=clickhouse://a@ch1,ship.passwordSecret=s
	is_refused 'needs ship.caSecret' image.repository=r,ship.url=clickhouses://ch1
}

@test "it uninstalls" {
	helm uninstall -n rdmatrace rdmatrace
	same "$(kubectl -n rdmatrace get daemonset,configmap -o name)" ''
}
