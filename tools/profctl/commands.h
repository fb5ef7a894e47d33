/* SPDX-License-Identifier: MIT */
/* Each command gets its own name as argv[0] and returns the exit status. */
#ifndef PROFCTL_COMMANDS_H
#define PROFCTL_COMMANDS_H

int cmd_annotate(int argc, char **argv);
int cmd_diff(int argc, char **argv);
int cmd_doctor(int argc, char **argv);
int cmd_export(int argc, char **argv);
int cmd_info(int argc, char **argv);
int cmd_list(int argc, char **argv);
int cmd_merge(int argc, char **argv);
int cmd_record(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_stat(int argc, char **argv);

#endif
