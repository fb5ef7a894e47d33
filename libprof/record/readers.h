/* SPDX-License-Identifier: MIT */
/*
 * More threads to find contexts, for when the recorder's own cannot keep up.
 *
 * Samples are queued while they stay in their rings. All readers then sketch the contexts, each
 * taking whole tasks and changing nothing that is shared, and the recorder alone finishes them, in
 * order. The two phases never overlap, so nothing is locked.
 */
#ifndef RECORD_READERS_H
#define RECORD_READERS_H

#include "record/recorder.h"

#define MOST_READERS 64

/* Brings the number of readers, the recorder's thread among them, up to @count. */
int readers_start(struct prof_recorder *recorder, unsigned int count);
/* Adds a reader if the recorder has been busy since the last call. Not during a merge. */
void readers_keep_up(struct prof_recorder *recorder, uint64_t now);
void readers_free(struct readers *readers);

/* Whether the readers have taken the sample. If so it is charged by the next readers_flush(). */
bool readers_take(struct readers *readers, struct task *task, const struct sample *sample);
/* Call it before changing a task or the space. Accepts NULL, as do the two above. */
int readers_flush(struct readers *readers);

#endif
