/* SPDX-License-Identifier: MIT */
/* Finds the separate file that holds a stripped binary's symbols and debugging data. */
#ifndef SPACE_DEBUGFILE_H
#define SPACE_DEBUGFILE_H

struct binary;

/* Looks on this machine, by build id and by debug link. Returns NULL if there is none. */
struct binary *debugfile_find(struct binary *binary);
/* Also asks the servers in $DEBUGINFOD_URLS, if that is set, and so may take long. */
struct binary *debugfile_fetch(struct binary *binary);

#endif
