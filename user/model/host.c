/* Which host an event comes from. Hosts differ by boot id, then by full name, then by input. */
#include <ctype.h>

#include "model/internal.h"
#include "util/clock.h"
#include "util/text.h"

#define LONGEST_NAME 256

/* A log is known by its name, which an export keeps, and any other input by its source. */
struct input_key {
	const char *file;
	uint64_t source;
	char name[LONGEST_NAME];
};

struct host *host_resolve(struct host *host)
{
	while (host->same_as)
		host = host->same_as;
	return host;
}

/* Machines that were never given a name all have these. */
static bool is_default_name(const char *name)
{
	return text_equal(name, "localhost") || text_starts_with(name, "localhost.") ||
	       text_equal(name, "(none)");
}

static struct host *add_host(struct model *model, const char *name, const char *file)
{
	struct host *host = xcalloc(1, sizeof(*host));

	*host = (struct host){ .name = name,
			       .file = file,
			       .is_anonymous = !name || is_default_name(name),
			       .index = model->hosts.len,
			       .may_be = host,
			       .boot_time = TIME_LIMIT,
			       .last_heard = -TIME_LIMIT,
			       .last_failure = -TIME_LIMIT };
	vec_for_each(other, &model->hosts) {
		if ((*other)->name == name) {
			(*other)->number = (*other)->number ?: 1;
			host->number = (*other)->number + 1;
		}
	}
	TAILQ_INIT(&host->qps);
	vec_append(&model->hosts, host);
	return host;
}

/* Whether the event's boot began while @host was still running under another boot id. */
static bool ran_beside(const struct host *host, const struct event *event)
{
	if (!event_has(event, F_BOOT_ID) || !host->boot_id)
		return false;
	if (event_has(event, F_UPTIME))
		return event->time - event->values[F_UPTIME].number < host->last_heard;
	return !host->trace_has_ended;
}

/* Each segment of a flight recorder is an input of its own, and only the first has a start. */
static bool continues_trace(const struct host *host, const struct event *event)
{
	return host->is_recorded && !host->trace_has_ended && event->kind != EV_TRACE_START &&
	       !event_has(event, F_FILE) && !event_has(event, F_HOST_NUMBER) &&
	       event_has(event, F_UPTIME) &&
	       event->time - event->values[F_UPTIME].number == host->boot_time;
}

static struct host *identify(struct model *model, const struct event *event, const char *file)
{
	const char *name = model_intern(model, event_text(event, F_HOST));
	const char *boot_id = model_intern(model, event_text(event, F_BOOT_ID));

	vec_for_each(host, &model->hosts)
		if (model->is_one_host || (boot_id && (*host)->boot_id == boot_id) ||
		    ((*host)->name == name && continues_trace(*host, event)))
			return *host;
	if (!name || is_default_name(name))
		return add_host(model, name, file);

	const uint64_t key[] = { (uintptr_t)name, event_number(event, F_HOST_NUMBER, 1) };
	struct host **named =
		table_insert(&model->host_by_name, key, sizeof(key), sizeof(*named), NULL);

	if (!*named || ran_beside(*named, event))
		*named = add_host(model, name, file);
	return *named;
}

/* A source passes the same address again and again, so that spares most look-ups. */
static struct host ***recent_entry(struct model *model, const char *name)
{
	return &model->recent_hosts[((uintptr_t)name * 0x9e3779b97f4a7c15 >> 32) %
				    ARRAY_SIZE(model->recent_hosts)];
}

/* Returns the key's length. */
static size_t make_key(struct input_key *key, const char *file, uint64_t source, const char *name)
{
	size_t len = strnlen(name, LONGEST_NAME);

	key->file = file;
	key->source = source;
	memcpy(key->name, name, len);
	return offsetof(struct input_key, name) + len;
}

struct host *host_guess(struct model *model, const char *name)
{
	struct host **recent = *recent_entry(model, name);

	return recent ? *recent : NULL;
}

static struct host *host_of_source(struct model *model, uint64_t source, const char *name)
{
	struct host ***recent = recent_entry(model, name);
	const struct input_key *last = *recent ? table_key(*recent) : NULL;
	struct input_key key;

	if (!last || last->file || last->source != source || strcmp(last->name, name ?: "") != 0)
		*recent = table_find(&model->host_by_input, &key,
				     make_key(&key, NULL, source, name ?: ""));
	return *recent ? **recent : NULL;
}

/* As the event's input calls it, before any merge. */
struct host *host_find(struct model *model, const struct event *event)
{
	const char *name = event_text(event, F_HOST), *file = event_text(event, F_FILE);
	uint64_t source =
		(uint64_t)event_number(event, F_HOST_NUMBER, 0) << 32 | (file ? 0 : event->source);
	struct host *known = file ? NULL : host_of_source(model, source, name);
	struct input_key key;

	if (known)
		return known;

	size_t len = make_key(&key, model_intern(model, file), source, name ?: "");
	struct host **host = table_insert(&model->host_by_input, &key, len, sizeof(*host), NULL);

	if (!*host)
		*host = identify(model, event, key.file);
	return *host;
}

struct host *host_take(struct model *model, const struct event *event)
{
	struct host *host = host_resolve(host_find(model, event));

	if (!host->name && model->is_one_host)
		host->name = model_intern(model, event_text(event, F_HOST));
	if (event_has(event, F_BOOT_ID))
		host->boot_id = model_intern(model, event_text(event, F_BOOT_ID));
	if (event->kind == EV_TRACE_START)
		vec_append(&host->trace_starts, event->time);
	if (event->kind == EV_TRACE_START || event->kind == EV_TRACE_END)
		host->trace_has_ended = event->kind == EV_TRACE_END;
	host->is_recorded |= event->kind == EV_TRACE_START || event_has(event, F_QP_ID);
	if (event_has(event, F_FILE))
		return host;
	host->last_heard = event->time;
	if (event_has(event, F_UPTIME))
		host->boot_time = event->time - event->values[F_UPTIME].number;
	return host;
}

static bool is_latest_setting(const struct host *host, const struct setting *setting)
{
	for (size_t i = host->settings.len; i-- > 0;) {
		const struct setting *old = &host->settings.at[i];

		if (old->field == setting->field && old->adapter == setting->adapter)
			return old->value.number == setting->value.number &&
			       old->clock == setting->clock;
	}
	return false;
}

void host_take_facts(struct model *model, const struct subject *subject, const struct event *event)
{
	for (const enum field *field = kinds[EV_HOST_FACTS].own_fields; *field != F_NONE; field++) {
		if (!event_has(event, *field))
			continue;

		struct setting setting = { *field, event->values[*field], subject->adapter,
					   event->clock, event->time };

		if (field_is_text(*field))
			setting.value.text = model_intern(model, setting.value.text);
		if (!is_latest_setting(subject->host, &setting))
			vec_append(&subject->host->settings, setting);
	}
	addresses_take(model, subject->host, subject->adapter, event);
}

bool host_setting(const struct host *host, const struct adapter *adapter, enum field field,
		  uint32_t clock, int64_t time, union value *value)
{
	bool is_of_host = field == F_KERNEL || field == F_BOOT_ID, disagree = false;
	const struct setting *own = NULL, *unsure = NULL;

	vec_for_each(setting, &host->settings) {
		if (setting->field != field)
			continue;

		enum sameness sameness =
			is_of_host ? SAME :
				     adapters_compare(adapter_resolve(setting->adapter), adapter);

		if (sameness == UNKNOWN_IF_SAME) {
			disagree |= unsure && unsure->value.number != setting->value.number;
			unsure = setting;
		} else if (sameness == SAME &&
			   (!own || (setting->clock == clock && setting->time <= time))) {
			own = setting;
		}
	}
	own = own ?: disagree ? NULL : unsure;
	if (own)
		*value = own->value;
	return own;
}

void hosts_merge(struct model *model, struct host *from, struct host *into)
{
	from = host_resolve(from);
	into = host_resolve(into);
	if (from == into)
		return;
	from->same_as = into;
	adapters_move(model, from, into);
	vec_for_each(setting, &from->settings)
		vec_append(&into->settings, *setting);
	model->has_merges = true;
}

/* The only host of a group, or NULL once it has a second. */
static void note_candidate(struct table *groups, const void *key, size_t len, struct host *host)
{
	bool is_first;
	struct host **only = table_insert(groups, key, len, sizeof(*only), &is_first);

	*only = is_first || *only == host ? host : NULL;
}

/* Programs print node1.example.com where the kernel has node1. */
static void merge_short_names(struct model *model)
{
	struct table by_label = {};

	vec_for_each(slot, &model->hosts) {
		const char *name = (*slot)->name;

		if (name && !isdigit((unsigned char)*name) && !is_default_name(name) &&
		    strchr(name, '.'))
			note_candidate(&by_label, name, strcspn(name, "."), *slot);
	}
	vec_for_each(slot, &model->hosts) {
		struct host *host = *slot, **full = NULL;

		if (host->name && !host->same_as)
			full = table_find(&by_label, host->name, strlen(host->name));
		if (!full || !*full || (host->boot_id && (*full)->boot_id))
			continue;
		if ((*full)->is_recorded)
			hosts_merge(model, host, *full);
		else
			hosts_merge(model, *full, host);
	}
	table_clear(&by_label);
}

/* A log that names one host throughout has lost the name only where a line was wrapped or cut. */
static void merge_unnamed_lines(struct model *model)
{
	struct table by_file = {};

	table_for_each(struct host *, host, &model->host_by_input) {
		const struct input_key *key = table_key(host);

		if (key->file && (*host)->name)
			note_candidate(&by_file, &key->file, sizeof(key->file),
				       host_resolve(*host));
	}
	vec_for_each(slot, &model->hosts) {
		struct host **named = table_find(&by_file, &(*slot)->file, sizeof((*slot)->file));

		if (!(*slot)->name && named && *named)
			hosts_merge(model, *slot, *named);
	}
	table_clear(&by_file);
}

void hosts_merge_by_name(struct model *model)
{
	merge_short_names(model);
	merge_unnamed_lines(model);
}

void hosts_free(struct model *model)
{
	vec_for_each(slot, &model->hosts) {
		struct host *host = *slot;

		vec_for_each(adapter, &host->adapters)
			free(*adapter);
		vec_free(&host->adapters);
		vec_free(&host->settings);
		vec_free(&host->trace_starts);
		free(host);
	}
	vec_free(&model->hosts);
	table_clear(&model->host_by_name);
	table_clear(&model->host_by_input);
	table_clear(&model->adapter_by_name);
	table_clear(&model->addresses);
}
