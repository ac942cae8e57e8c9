#!/usr/bin/env bats
# What of deploy/ needs no server. tests/cli/chart.bats and tests/lab/{alerts,image,slurm}.bats have the rest.

load common

RULES=$ROOT/deploy/prometheus/alerts.yml

alert_names() {
	grep -oE '\bRdma(trace)?[A-Z]\w+' "$1" | sort -u
}

@test "the alerts fire when they should, and no others" {
	"$ROOT/tools/promtool" check rules --lint-fatal "$RULES"
	"$ROOT/tools/promtool" test rules "$DATA/alerts_test.yml"
}

@test "each alert is tested, and in the manual" {
	same "$(alert_names "$DATA/alerts_test.yml")" "$(alert_names "$RULES")"
	same "$(alert_names "$ROOT/docs/reference/alerts.md")" "$(alert_names "$RULES")"
}

@test "the chart has the program's version" {
	same "$(sed -nE 's/^(version|appVersion): /rdmatrace /p' "$ROOT/deploy/kubernetes/chart/Chart.yaml" | uniq)" \
		"$(rdmatrace --version)"
}
