{{- define "rdmatrace.labels" -}}
app.kubernetes.io/name: rdmatrace
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The store's URL, with the files that the Secrets are mounted as. */}}
{{- define "rdmatrace.url" -}}
{{- $url := .url }}
{{- if regexMatch "^[a-z]+://[^/@]*:[^/@]*@" $url }}
{{- fail "ship.url must not hold a password: use ship.passwordSecret" }}
{{- end }}
{{- if and (hasPrefix "clickhouses:" $url) (not .caSecret) }}
{{- fail "the image trusts no authority, so clickhouses:// needs ship.caSecret" }}
{{- end }}
{{- if and .passwordSecret (hasPrefix "clickhouse:" $url) (not (contains "plain_password=yes" $url)) }}
{{- fail "the password would cross the network in the clear: use clickhouses://, or end ship.url with ?plain_password=yes" }}
{{- end }}
{{- $files := list }}
{{- if .passwordSecret }}{{ $files = append $files "password_file=/etc/rdmatrace/password" }}{{ end }}
{{- if .caSecret }}{{ $files = append $files "ca_file=/etc/rdmatrace/ca.crt" }}{{ end }}
{{- $url }}{{ if $files }}{{ contains "?" $url | ternary "&" "?" }}{{ join "&" $files }}{{ end }}
{{- end }}
