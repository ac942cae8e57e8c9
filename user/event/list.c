/*
 * A packed event is varints: its shape, its time less its block's, its identity, and its own
 * values. An identity is packed too: its fields as a bit mask, then their values.
 */
#include "event/list.h"

#include "util/varint.h"

#define BLOCK_EVENTS 32
#define HASH_FACTOR 0x9e3779b97f4a7c15
#define PACKED_MAX ((FIELD_COUNT + 3) * VARINT_MAX_SIZE)
#define CLOCK_FIELDS (F_UPTIME - F_TS + 1)
#define IDENTITY_MASK (((1ULL << IDENTITY_FIELD_COUNT) - 1) << FIRST_IDENTITY_FIELD)

_Static_assert((BLOCK_EVENTS - 1) * PACKED_MAX <= UINT16_MAX, "offsets fit within a block");
_Static_assert(F_UPTIME < FIRST_IDENTITY_FIELD && LAST_IDENTITY_FIELD < 64, "one word has these");

struct list_block {
	size_t start;
	int64_t time;
};

struct shape {
	uint32_t clock, source, kind, level;
	struct field_set own;
};

/* Each sort is packed in a loop of its own. Clocks and counters are in neither. */
static struct field_set text_fields, number_fields;

/* The pool of identities hands out these, and the other pools their keys. */
struct identity {
	const uint8_t *packed;
	size_t number, len;
	/* Of its first event: `ts`, `t` and `uptime` less the time, which then hardly change. */
	uint64_t lead[CLOCK_FIELDS];
};

__attribute__((constructor)) static void sort_fields(void)
{
	for (enum field field = F_UPTIME + 1; field < FIELD_COUNT; field++)
		if (field != F_COUNTERS)
			field_set_add(field_is_text(field) ? &text_fields : &number_fields, field);
}

static size_t pool_number(struct list_pool *pool, const void *bytes, size_t len)
{
	bool added;
	size_t *number = table_insert(&pool->numbers, bytes, len, sizeof(*number), &added);

	if (added) {
		*number = pool->at.len;
		vec_append(&pool->at, table_key(number));
	}
	return *number;
}

static void pool_free(struct list_pool *pool)
{
	table_clear(&pool->numbers);
	vec_free(&pool->at);
}

/* A source passes the same address again and again, so that is a good guess, and cheap to check. */
static inline size_t text_number(struct event_list *list, const char *text)
{
	static uint32_t guesses[1 << 14];
	uint32_t *guess = &guesses[(uintptr_t)text * HASH_FACTOR >> (64 - 14)];

	if (*guess >= list->texts.at.len || strcmp(list->texts.at.at[*guess], text) != 0)
		*guess = pool_number(&list->texts, text, strlen(text));
	return *guess;
}

/* The table aligns keys as it does values, so a pooled array can be used in place. */
static size_t counters_number(struct event_list *list, const struct counter *counters)
{
	VEC(struct counter) copy = {};

	for (; counters->name; counters++) {
		size_t name = text_number(list, counters->name);

		*vec_push(&copy) = (struct counter){ list->texts.at.at[name], counters->increase };
	}
	vec_push(&copy)->name = NULL;

	size_t number = pool_number(&list->counters, copy.at, copy.len * sizeof(*copy.at));

	vec_free(&copy);
	return number;
}

static inline uint8_t *put(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at = value;
	return at + 1;
}

/* We packed these bytes ourselves, so they need no bounds. */
static inline uint64_t take(const uint8_t **at)
{
	uint64_t byte = *(*at)++, value = byte;

	/* Taking 1 from each byte cancels the bit that announced it. */
	for (int shift = 7; __builtin_expect(byte >= 0x80, false); shift += 7) {
		byte = *(*at)++;
		value += (byte - 1) << shift;
	}
	return value;
}

/* The texts and numbers that @mask has, of one word of a field set. */
static inline uint8_t *pack(struct event_list *list, uint8_t *at, const struct event *event,
			    int word, uint64_t mask)
{
	const union value *values = event->values + 64 * word;

	for (uint64_t left = mask & text_fields.words[word]; left; left &= left - 1)
		at = put(at, text_number(list, values[__builtin_ctzll(left)].text));
	for (uint64_t left = mask & number_fields.words[word]; left; left &= left - 1)
		at = put(at, values[__builtin_ctzll(left)].number);
	return at;
}

static inline const uint8_t *unpack(const struct event_list *list, const uint8_t *at,
				    struct event *event, int word, uint64_t mask)
{
	const void *const *texts = list->texts.at.at;
	union value *values = event->values + 64 * word;

	for (uint64_t left = mask & text_fields.words[word]; left; left &= left - 1)
		values[__builtin_ctzll(left)].text = texts[take(&at)];
	for (uint64_t left = mask & number_fields.words[word]; left; left &= left - 1)
		values[__builtin_ctzll(left)].number = take(&at);
	return at;
}

static const struct identity *add_identity(struct event_list *list, const struct event *event)
{
	uint64_t mask = event->present.words[0] & IDENTITY_MASK;
	uint8_t key[(IDENTITY_FIELD_COUNT + 1) * VARINT_MAX_SIZE];
	const uint8_t *end = pack(list, put(key, mask >> FIRST_IDENTITY_FIELD), event, 0, mask);
	/* A QP's last identity is likely, and spares a cache miss in the table of a whole cluster.
	 */
	static uint32_t guesses[1 << 14];
	uint32_t *guess =
		&guesses[(uint64_t)event_number(event, F_QP_ID, 0) * HASH_FACTOR >> (64 - 14)];
	size_t len = end - key;

	if (*guess < list->identities.at.len) {
		const struct identity *guessed = list->identities.at.at[*guess];

		if (guessed->len == len && !memcmp(guessed->packed, key, len))
			return guessed;
	}

	bool added;
	struct identity *identity =
		table_insert(&list->identities.numbers, key, len, sizeof(*identity), &added);

	if (added) {
		*identity = (struct identity){ table_key(identity), list->identities.at.len, len };
		vec_append(&list->identities.at, identity);
	}
	*guess = identity->number;
	for (int i = 0; added && i < CLOCK_FIELDS; i++)
		identity->lead[i] =
			(uint64_t)event_number(event, F_TS + i, event->time) - event->time;
	return identity;
}

/* Returns where the rest of the event goes; end_event() takes where that ended. */
static uint8_t *begin_event(struct event_list *list, size_t shape, int64_t time)
{
	if (list_size(list) % BLOCK_EVENTS == 0)
		*vec_push(&list->blocks) = (struct list_block){ list->packed.len, time };

	const struct list_block *block = &list->blocks.at[list->blocks.len - 1];

	vec_append(&list->offsets, list->packed.len - block->start);
	return put(put((uint8_t *)buffer_reserve(&list->packed, PACKED_MAX), shape),
		   zigzag((uint64_t)time - block->time));
}

static void end_event(struct event_list *list, const uint8_t *end)
{
	list->packed.len = (const char *)end - list->packed.data;
}

static size_t shape_number(struct event_list *list, const struct event *event)
{
	static uint32_t guesses[1 << 8];
	struct shape shape = { event->clock, event->source, event->kind, event->level,
			       event->present };
	uint64_t mixed = event->kind * LEVEL_COUNT + event->level;

	shape.own.words[0] &= ~IDENTITY_MASK;
	for (int word = 0; word < FIELD_SET_WORDS; word++)
		mixed = (mixed ^ shape.own.words[word]) * HASH_FACTOR;

	uint32_t *guess = &guesses[mixed >> (64 - 8)];

	if (*guess >= list->shapes.at.len ||
	    memcmp(list->shapes.at.at[*guess], &shape, sizeof(shape)) != 0)
		*guess = pool_number(&list->shapes, &shape, sizeof(shape));
	return *guess;
}

size_t list_add(struct event_list *list, const struct event *event)
{
	const struct identity *identity = add_identity(list, event);
	uint8_t *at = begin_event(list, shape_number(list, event), event->time);

	at = put(at, identity->number);
	for (int i = 0; i < CLOCK_FIELDS; i++)
		if (event_has(event, F_TS + i))
			at = put(at, zigzag(event->values[F_TS + i].number -
					    (event->time + identity->lead[i])));
	for (int word = 0; word < FIELD_SET_WORDS; word++)
		at = pack(list, at, event, word,
			  event->present.words[word] & (word ? ~0ULL : ~IDENTITY_MASK));
	if (event_has(event, F_COUNTERS))
		at = put(at, counters_number(list, event->values[F_COUNTERS].counters));
	end_event(list, at);
	return list_size(list) - 1;
}

static inline const uint8_t *start_of(const struct event_list *list, size_t index)
{
	return (const uint8_t *)list->packed.data + list->blocks.at[index / BLOCK_EVENTS].start +
	       list->offsets.at[index];
}

static const uint8_t *end_of(const struct event_list *list, size_t index)
{
	return index + 1 < list_size(list) ? start_of(list, index + 1) :
					     (const uint8_t *)list->packed.data + list->packed.len;
}

static inline int64_t take_time(const struct event_list *list, size_t index, const uint8_t **at)
{
	return list->blocks.at[index / BLOCK_EVENTS].time + unzigzag(take(at));
}

void list_get(const struct event_list *list, size_t index, struct event *event)
{
	const uint8_t *at = start_of(list, index);
	const struct shape *shape = list->shapes.at.at[take(&at)];
	int64_t time = take_time(list, index, &at);
	const struct identity *identity = list->identities.at.at[take(&at)];
	const uint8_t *packed = identity->packed;

	event->kind = shape->kind;
	event->level = shape->level;
	event->clock = shape->clock;
	event->source = shape->source;
	event->time = time;
	event->present = shape->own;
	for (int i = 0; i < CLOCK_FIELDS; i++)
		if (field_set_has(&shape->own, F_TS + i))
			event->values[F_TS + i].number =
				time + identity->lead[i] + unzigzag(take(&at));
	for (int word = 0; word < FIELD_SET_WORDS; word++)
		at = unpack(list, at, event, word, shape->own.words[word]);
	if (field_set_has(&shape->own, F_COUNTERS))
		event->values[F_COUNTERS].counters = list->counters.at.at[take(&at)];

	uint64_t mask = take(&packed) << FIRST_IDENTITY_FIELD;

	event->present.words[0] |= mask;
	unpack(list, packed, event, 0, mask);
}

struct event_head list_head(const struct event_list *list, size_t index)
{
	const uint8_t *at = start_of(list, index);
	const struct shape *shape = list->shapes.at.at[take(&at)];

	return (struct event_head){ shape->kind, shape->level };
}

int64_t list_time(const struct event_list *list, size_t index, uint32_t *clock)
{
	const uint8_t *at = start_of(list, index);
	const struct shape *shape = list->shapes.at.at[take(&at)];

	if (clock)
		*clock = shape->clock;
	return take_time(list, index, &at);
}

static int compare_events(const void *left, const void *right, void *list)
{
	size_t i = *(const size_t *)left, j = *(const size_t *)right;
	uint32_t clock[2];
	int64_t time[] = { list_time(list, i, &clock[0]), list_time(list, j, &clock[1]) };

	if (clock[0] != clock[1])
		return COMPARE(clock[0], clock[1]);
	return time[0] != time[1] ? COMPARE(time[0], time[1]) : COMPARE(i, j);
}

static bool is_sorted(struct event_list *list)
{
	for (size_t i = 1; i < list_size(list); i++)
		if (compare_events(&(size_t){ i - 1 }, &i, list) > 0)
			return false;
	return true;
}

static void free_events(struct event_list *list)
{
	buffer_free(&list->packed);
	vec_free(&list->blocks);
	vec_free(&list->offsets);
}

void list_sort(struct event_list *list)
{
	if (is_sorted(list))
		return;

	size_t count = list_size(list), *order = xcalloc(count, sizeof(*order));
	struct event_list sorted = { .texts = list->texts,
				     .counters = list->counters,
				     .shapes = list->shapes,
				     .identities = list->identities };

	for (size_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), compare_events, list);
	for (size_t i = 0; i < count; i++) {
		const uint8_t *rest = start_of(list, order[i]);
		size_t shape = take(&rest);
		uint8_t *at = begin_event(&sorted, shape, take_time(list, order[i], &rest));

		end_event(&sorted, mempcpy(at, rest, end_of(list, order[i]) - rest));
	}
	free(order);
	free_events(list);
	*list = sorted;
}

void list_free(struct event_list *list)
{
	free_events(list);
	pool_free(&list->texts);
	pool_free(&list->counters);
	pool_free(&list->shapes);
	pool_free(&list->identities);
}
