// SPDX-License-Identifier: MIT
#include "record/describe.h"

#include <errno.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "model/profile.h"
#include "record/launcher.h"

#define PLAIN_IN_A_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"

static void put_word(FILE *command, const char *word)
{
	if (ftell(command))
		fputc(' ', command);
	if (*word && !word[strspn(word, PLAIN_IN_A_SHELL)]) {
		fputs(word, command);
		return;
	}
	fputc('\'', command);
	for (; *word; word++)
		if (*word == '\'')
			fputs("'\\''", command);
		else
			fputc(*word, command);
	fputc('\'', command);
}

static void put_command_of(FILE *command, pid_t pid)
{
	char path[32], *word = NULL;
	size_t capacity = 0;
	FILE *words;

	snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);
	words = fopen(path, "re");
	if (!words)
		return;
	while (getdelim(&word, &capacity, '\0', words) > 0)
		put_word(command, word);
	free(word);
	fclose(words);
}

int describe_run(struct prof_profile *profile, char *const argv[], pid_t pid)
{
	struct job_place place;
	struct utsname system;
	char *text = NULL;
	size_t length;
	FILE *command = open_memstream(&text, &length);

	if (!command)
		return -ENOMEM;
	if (!argv)
		put_command_of(command, pid);
	for (; argv && *argv; argv++)
		put_word(command, *argv);
	profile->run.command = fclose(command) ? NULL : profile_intern(profile, text);
	free(text);
	profile->run.host = profile_intern(profile, uname(&system) ? "" : system.nodename);
	profile->run.rank = launcher_place(&place) ? place.rank : PROF_NONE;
	profile->run.start_ns = clock_ns(CLOCK_REALTIME);
	return profile->run.command && profile->run.host ? 0 : -ENOMEM;
}
