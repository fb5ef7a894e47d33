// SPDX-License-Identifier: GPL-2.0
/* Takes every thread-specific key before the agent starts, and fails if a thread finds one set. */
#include <limits.h>
#include <pthread.h>

static pthread_key_t keys[PTHREAD_KEYS_MAX];
static int count;

static void take_keys(void)
{
	while (count < PTHREAD_KEYS_MAX && !pthread_key_create(&keys[count], NULL))
		count++;
}

static void (*const before_constructors)(void)
	__attribute__((used, section(".preinit_array"))) = take_keys;

static void *find_value(void *unused)
{
	void *value = NULL;

	for (int i = 0; !value && i < count; i++)
		value = pthread_getspecific(keys[i]);
	return value;
}

int main(void)
{
	pthread_t thread;
	void *value;

	return pthread_create(&thread, NULL, find_value, NULL) || pthread_join(thread, &value) ||
	       value;
}
