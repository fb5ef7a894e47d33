// SPDX-License-Identifier: MIT
#include "tracee.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sources/proc.h"
#include "sources/stack_use.h"
#include "unwind/walk.h"

#define MAX_STACK (2 << 20)

static int add_mapping(struct sink *sink, const struct mapping_record *mapping)
{
	return space_map(container_of(sink, struct tracee, sink)->space, mapping);
}

int tracee_init(struct tracee *tracee)
{
	*tracee = (struct tracee){ .space = space_create(),
				   .sink.mapping = add_mapping,
				   .buffer = malloc(MAX_STACK) };
	return tracee->space && tracee->buffer ? 0 : -ENOMEM;
}

int tracee_start(struct tracee *tracee, char *const argv[])
{
	int status;

	if (tracee_init(tracee))
		return -ENOMEM;
	tracee->pid = fork();
	if (!tracee->pid) {
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		if (!ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			execvp(argv[0], argv);
		_exit(errno);
	}
	if (tracee->pid < 0 || waitpid(tracee->pid, &status, 0) < 0)
		return -errno;
	if (WIFSTOPPED(status))
		return tracee_read_mappings(tracee);
	tracee->pid = 0;
	return -WEXITSTATUS(status);
}

void tracee_release(struct tracee *tracee)
{
	if (tracee->pid > 0 && !kill(tracee->pid, SIGKILL))
		waitpid(tracee->pid, NULL, 0);
	array_for_each(capture, &tracee->captures)
		free(*capture);
	array_free(&tracee->captures);
	space_destroy(tracee->space);
	free(tracee->buffer);
}

int tracee_read_mappings(struct tracee *tracee)
{
	return proc_report_mappings(tracee->pid, now_ns(), &tracee->sink);
}

int tracee_read_regs(pid_t tid, struct regs *regs)
{
	struct user_regs_struct user;
	struct iovec vector = { &user, sizeof(user) };

	if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &vector))
		return -errno;
#ifdef __x86_64__
	*regs = (struct regs){ .value = { user.rax, user.rdx, user.rcx, user.rbx, user.rsi,
					  user.rdi, user.rbp, user.rsp, user.r8, user.r9, user.r10,
					  user.r11, user.r12, user.r13, user.r14, user.r15,
					  user.rip } };
#else
	memcpy(regs->value, &user, sizeof(regs->value));
#endif
	regs->valid = REGS_ALL;
	return 0;
}

int tracee_capture(struct tracee *tracee, pid_t tid, size_t most, struct capture *capture)
{
	struct iovec ours = { tracee->buffer, MIN(most, MAX_STACK) }, theirs = ours;
	struct sample *sample = &capture->sample;
	ssize_t size;
	int ret;

	*sample = (struct sample){ .time = now_ns(), .pid = tracee->pid, .tid = tid };
	ret = tracee_read_regs(tid, &sample->regs);
	if (ret)
		return ret;
	memcpy(&theirs.iov_base, &sample->regs.value[REGS_SP], sizeof(theirs.iov_base));
	size = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
	if (size < 0)
		return -errno;
	capture->chunk = (struct stack_chunk){ .address = sample->regs.value[REGS_SP],
					       .size = size,
					       .bytes = tracee->buffer };
	sample->chunks = &capture->chunk;
	sample->chunk_count = 1;
	return 0;
}

/* Keeps only the live stack, as the module does. What was read beyond it is other memory. */
static int keep(struct tracee *tracee, struct unwinder *unwinder, struct capture *taken)
{
	const uint64_t margin = 256;
	struct call_path path;
	struct stack_use use;
	struct capture *kept;

	if (unwind_sample(unwinder, &taken->sample, NULL, &path))
		return -ENOMEM;
	if (path.ending)
		tracee_read_mappings(tracee);
	unwind_stack_use(unwinder, &use);
	if (use.complete)
		taken->chunk.size = MIN(taken->chunk.size, use.top + margin - taken->chunk.address);
	if (!array_reserve(&tracee->captures, tracee->captures.count + 1))
		return -ENOMEM;
	kept = malloc(sizeof(*kept) + taken->chunk.size);
	if (!kept)
		return -ENOMEM;
	*kept = *taken;
	kept->sample.chunks = &kept->chunk;
	kept->chunk.bytes = memcpy(kept + 1, taken->chunk.bytes, taken->chunk.size);
	tracee->captures.items[tracee->captures.count++] = kept;
	return 0;
}

struct recording {
	struct tracee *tracee;
	struct unwinder *unwinder;
	bool ended;
};

static int sample_thread(void *data, pid_t tid)
{
	struct recording *recording = data;
	struct capture capture;
	int status, ret = 0;
	long pending;

	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL))
		return 0;
	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	if (waitpid(tid, &status, __WALL) < 0 || !WIFSTOPPED(status)) {
		recording->ended |= tid == recording->tracee->pid;
		return 0;
	}
	if (!tracee_capture(recording->tracee, tid, MAX_STACK, &capture))
		ret = keep(recording->tracee, recording->unwinder, &capture);
	pending = status >> 16 ? 0 : WSTOPSIG(status);
	if (ptrace(PTRACE_DETACH, tid, NULL, pending) && tid != recording->tracee->pid)
		waitpid(tid, NULL, __WALL); /* it was killed meanwhile, and is ours to reap */
	return ret;
}

int tracee_record(struct tracee *tracee, size_t count, unsigned int period_us)
{
	struct recording recording = { tracee, unwinder_create(tracee->space), false };
	int ret = recording.unwinder ? 0 : -ENOMEM;

	ptrace(PTRACE_DETACH, tracee->pid, NULL, NULL);
	while (!ret && !recording.ended && tracee->captures.count < count) {
		usleep(period_us);
		ret = proc_for_each_thread(tracee->pid, sample_thread, &recording);
		recording.ended |= waitpid(tracee->pid, NULL, WNOHANG) != 0;
	}
	if (!recording.ended && !kill(tracee->pid, SIGKILL))
		waitpid(tracee->pid, NULL, 0);
	tracee->pid = 0;
	unwinder_destroy(recording.unwinder);
	return ret;
}

size_t tracee_backtrace(const struct tracee *tracee, struct remote *remote,
			const struct sample *sample, uint64_t *pcs, size_t max)
{
	struct stack_reader stack = { .sample = sample };
	struct remote_target target = { space_of(tracee->space, sample->pid, sample->time),
					sample->time, &stack, sample->regs };
	size_t depth = remote_backtrace(remote, &target, pcs, max);

	/* Tables call a register saved after its epilogue has popped it, below the copy. */
	return sample->regs.value[REGS_SP] - stack.missing - 1 < RED_ZONE ? 0 : depth;
}

bool tracee_frame_is(const struct tracee *tracee, const struct sample *sample,
		     const struct call_path *path, size_t level, uint64_t address)
{
	const struct site *site = &path->sites[path->frames[level]];
	const struct code_mapping *mapping = address_space_find(
		space_of(tracee->space, sample->pid, sample->time), address, sample->time);

	return mapping && mapping->image->index == site->image &&
	       address - mapping->bias == site->address;
}
