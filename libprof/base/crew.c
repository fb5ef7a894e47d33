// SPDX-License-Identifier: MIT
#include "base/crew.h"

#include <errno.h>
#include <unistd.h>

#include "base/thread.h"

static void *serve(void *data)
{
	struct crew_member *member = data;
	struct crew *crew = member->crew;

	for (;;) {
		TEMP_FAILURE_RETRY(sem_wait(&crew->wanted));
		if (crew->dismissed)
			return NULL;
		crew->work(crew, member->tools);
		sem_post(&crew->done);
	}
}

void crew_init(struct crew *crew, void (*work)(struct crew *crew, void *tools))
{
	*crew = (struct crew){ .work = work };
	sem_init(&crew->wanted, 0, 0);
	sem_init(&crew->done, 0, 0);
}

int crew_hire(struct crew *crew, void *tools)
{
	struct crew_member *member = malloc(sizeof(*member));
	int ret = -ENOMEM;

	if (member && array_reserve(&crew->members, crew->members.count + 1)) {
		*member = (struct crew_member){ .crew = crew, .tools = tools };
		ret = thread_spawn(&member->thread, serve, member);
	}
	if (ret)
		free(member);
	else
		crew->members.items[crew->members.count++] = member;
	return ret;
}

void crew_run(struct crew *crew, size_t helpers, void *tools)
{
	helpers = MIN(helpers, crew->members.count);
	for (size_t i = 0; i < helpers; i++)
		sem_post(&crew->wanted);
	crew->work(crew, tools);
	/* On a busy machine some have not even woken. Take their calls back rather than wait. */
	while (helpers && !sem_trywait(&crew->wanted))
		helpers--;
	while (helpers--)
		TEMP_FAILURE_RETRY(sem_wait(&crew->done));
}

void crew_dismiss(struct crew *crew, void (*free_tools)(void *tools))
{
	crew->dismissed = true;
	for (size_t i = 0; i < crew->members.count; i++)
		sem_post(&crew->wanted);
	array_for_each(member, &crew->members) {
		pthread_join((*member)->thread, NULL);
		free_tools((*member)->tools);
		free(*member);
	}
	array_free(&crew->members);
	sem_destroy(&crew->wanted);
	sem_destroy(&crew->done);
}
