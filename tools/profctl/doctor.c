// SPDX-License-Identifier: MIT
/* Finds out what this machine allows by trying each thing as the calling user. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <grp.h>
#include <jansson.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <uapi/pmuprof.h>
#include <unistd.h>

#include "base/file.h"
#include "cli.h"
#include "commands.h"
#include "events/event.h"
#include "sources/kmod_session.h"
#include "space/binary.h"
#include "space/debugfile.h"

#define SYSCTL "/proc/sys/kernel/"
/* Below this, the kernel throttles a recording of a few events at the default rate. */
#define COMFORTABLE_SAMPLE_RATE 10000

static const char usage[] =
	"Usage: profctl doctor [--json]\n"
	"Says what this machine allows the calling user, and the command that would improve each.\n"
	"It changes nothing, and fails only if it cannot find out.\n"
	"\n"
	"Options:\n"
	"      --json            print JSON\n"
	"  -h, --help            print this help\n";

struct finding {
	bool limited;
	char text[320];
	char command[320]; /* empty if no command would help */
};

#define ALLOWS(finding, ...) snprintf((finding)->text, sizeof((finding)->text), __VA_ARGS__)
#define LIMITS(finding, ...) ((finding)->limited = true, ALLOWS(finding, __VA_ARGS__))
#define ADVISE(finding, ...) snprintf((finding)->command, sizeof((finding)->command), __VA_ARGS__)

static long read_setting(const char *path, long otherwise)
{
	long value;

	return file_read_long(path, &value) ? otherwise : value;
}

static int try_event(uint32_t type, uint64_t config, bool kernel)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type,
		.config = config,
		.disabled = 1,
		.exclude_kernel = !kernel,
		.exclude_hv = 1,
	};
	int fd = event_open("", &attr, 0, -1, -1, NULL);

	return fd < 0 ? fd : close(fd);
}

static int try_clock(bool kernel)
{
	return try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, kernel);
}

static int try_module(struct pmuprof_version *version)
{
	int fd = open(PMUPROF_DEVICE, O_RDWR | O_CLOEXEC);
	int ret = fd < 0 || ioctl(fd, PMUPROF_IOC_VERSION, version) ? -errno : 0;

	if (fd >= 0)
		close(fd);
	return ret ?: kmod_check_version(version, NULL);
}

static void check_backend(struct finding *finding)
{
	struct pmuprof_version version = {};

	if (try_clock(false))
		LIMITS(finding, "timer: time only, by signals, in dynamically linked programs");
	else if (try_module(&version))
		LIMITS(finding, "perf: paths are cut where a stack is deeper than 64 KiB");
	else
		ALLOWS(finding, "kmod: whole paths at any depth");
}

static bool module_is_installed(const char *release)
{
	char path[128], line[1024];
	bool found = false;
	FILE *file;

	snprintf(path, sizeof(path), "/lib/modules/%s/modules.dep", release);
	file = fopen(path, "re");
	if (!file)
		return false;
	while (!found && fgets(line, sizeof(line), file))
		found = strstr(line, "/pmuprof.ko");
	fclose(file);
	return found;
}

static void explain_missing_module(struct finding *finding)
{
	struct utsname host;

	uname(&host);
	if (!access("/sys/module/pmuprof", F_OK)) {
		LIMITS(finding, "loaded, but this container has no %s", PMUPROF_DEVICE);
	} else if (module_is_installed(host.release)) {
		LIMITS(finding, "installed, but not loaded");
		ADVISE(finding, "sudo modprobe pmuprof");
	} else {
		LIMITS(finding, "not installed for Linux %s; from the source tree:", host.release);
		ADVISE(finding,
		       "make deb && sudo apt install linux-headers-%s ./build/deb/pmuprof-dkms_*.deb "
		       "&& sudo modprobe pmuprof",
		       host.release);
	}
}

static void explain_closed_device(struct finding *finding)
{
	const struct group *group = NULL;
	struct stat device;

	if (!stat(PMUPROF_DEVICE, &device) && device.st_gid && (device.st_mode & S_IWGRP))
		group = getgrgid(device.st_gid);
	if (group) {
		LIMITS(finding, "loaded, for the group %s; join it and log in again",
		       group->gr_name);
		ADVISE(finding, "sudo usermod -aG %s \"$USER\"", group->gr_name);
	} else {
		LIMITS(finding, "loaded, but %s is not open to you", PMUPROF_DEVICE);
		ADVISE(finding, "sudo chgrp %u %s && sudo chmod g+rw %s", getegid(), PMUPROF_DEVICE,
		       PMUPROF_DEVICE);
	}
}

static void check_module(struct finding *finding)
{
	struct pmuprof_version version = {};
	int ret = try_module(&version);

	if (!ret) {
		ALLOWS(finding, "loaded, ABI %u.%u", version.major, version.minor);
	} else if (ret == -ENOENT || ret == -ENODEV || ret == -ENXIO) {
		explain_missing_module(finding);
	} else if (ret == -EACCES) {
		explain_closed_device(finding);
	} else if (ret == -EPROTO) {
		LIMITS(finding,
		       "has ABI %u.%u, not %d.x; install that of pmuprof %s, then:", version.major,
		       version.minor, PMUPROF_ABI_MAJOR, prof_version());
		ADVISE(finding, "sudo rmmod pmuprof && sudo modprobe pmuprof");
	} else {
		LIMITS(finding, "cannot use %s: %s", PMUPROF_DEVICE, strerror(-ret));
	}
}

static void check_paranoia(struct finding *finding)
{
	long level = read_setting(SYSCTL "perf_event_paranoid", LONG_MIN);
	int user = try_clock(false);

	if (level == LONG_MIN) {
		LIMITS(finding, "this kernel shows no perf_event settings");
	} else if (!try_clock(true)) {
		ALLOWS(finding, "level %ld: you may measure user and kernel mode", level);
	} else if (user && level <= 2) {
		LIMITS(finding,
		       "level %ld, yet a container's or security policy refuses perf_event: %s",
		       level, strerror(-user));
	} else {
		LIMITS(finding, "level %ld: %s", level,
		       user ? "perf_event is refused; 2 allows user mode, 1 the kernel too" :
			      "you may measure user mode only");
		if (level > 1)
			ADVISE(finding, "sudo sysctl kernel.perf_event_paranoid=%d", user ? 2 : 1);
	}
}

static void check_pmu(struct finding *finding)
{
	if (try_clock(false)) {
		LIMITS(finding, "unknown while perf_event is refused");
	} else if (try_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false)) {
		LIMITS(finding,
		       "none, so no hardware events; a virtual machine needs a virtual PMU");
	} else if (read_setting(SYSCTL "nmi_watchdog", 0)) {
		LIMITS(finding, "present, but the NMI watchdog holds one counter");
		ADVISE(finding, "sudo sysctl kernel.nmi_watchdog=0");
	} else {
		ALLOWS(finding, "present; 'profctl list' shows its events");
	}
}

static void check_sample_rate(struct finding *finding)
{
	long rate = read_setting(SYSCTL "perf_event_max_sample_rate", 0);

	if (rate >= COMFORTABLE_SAMPLE_RATE) {
		ALLOWS(finding, "up to %ld Hz", rate);
	} else if (rate) {
		LIMITS(finding, "the kernel throttles events above %ld Hz", rate);
		ADVISE(finding, "sudo sysctl kernel.perf_event_max_sample_rate=%d",
		       COMFORTABLE_SAMPLE_RATE);
	} else {
		LIMITS(finding, "unknown");
	}
}

static bool has_capability(unsigned int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	return !syscall(SYS_capget, &header, sets) &&
	       (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability));
}

static void check_locked_memory(struct finding *finding)
{
	/* Twice the ring, for its header and for the rings of perf_event beside it. */
	const unsigned long long wanted_kib = 2 * KMOD_SAMPLING_RING_BYTES / 1024;
	struct rlimit limit = {};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY || has_capability(CAP_IPC_LOCK)) {
		ALLOWS(finding, "unlimited");
		return;
	}
	if (limit.rlim_cur / 1024 >= wanted_kib) {
		ALLOWS(finding, "%lu KiB", limit.rlim_cur / 1024);
		return;
	}
	LIMITS(finding, "%lu KiB: smaller rings, which hold fewer and shallower stacks",
	       limit.rlim_cur / 1024);
	if (limit.rlim_max / 1024 >= wanted_kib)
		ADVISE(finding, "ulimit -S -l %llu", wanted_kib);
	else
		ADVISE(finding,
		       "echo \"$USER - memlock %llu\" | sudo tee /etc/security/limits.d/pmuprof.conf"
		       "  # then log in again",
		       wanted_kib);
}

static void check_kernel_symbols(struct finding *finding)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	char line[512], *type = NULL;
	uint64_t address = 0;

	/* Hidden addresses read as 0, which no code has. */
	while (file && (!type || type[1] != 'T') && fgets(line, sizeof(line), file))
		address = strtoull(line, &type, 16);
	if (file)
		fclose(file);

	if (address) {
		ALLOWS(finding, "readable");
		return;
	}
	LIMITS(finding, "hidden, so kernel functions have no names");
	if (!file)
		return;
	if (read_setting(SYSCTL "perf_event_paranoid", 0) > 1)
		ADVISE(finding, "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1");
	else
		ADVISE(finding, "sudo sysctl kernel.kptr_restrict=0");
}

static void check_debug_data(struct finding *finding)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	struct binary *libc = NULL, *debug = NULL;
	Dl_info place;

	if (dladdr(gnu_get_libc_version(), &place))
		libc = binary_open(place.dli_fname, place.dli_fname);
	if (libc)
		debug = debugfile_find(libc);
	if (debug || (libc && binary_section(libc, ".debug_info", &(GElf_Shdr){}))) {
		ALLOWS(finding, "installed for the C library");
	} else if (servers && *servers) {
		ALLOWS(finding, "fetched on demand from %s", servers);
	} else {
		LIMITS(finding, "none for the C library, so its inner functions have no names");
		if (!access("/etc/debian_version", F_OK))
			ADVISE(finding, "sudo apt install libc6-dbg");
		else
			ADVISE(finding, "sudo dnf debuginfo-install glibc");
	}
	binary_close(libc);
}

static const struct check {
	const char *name;
	void (*run)(struct finding *finding);
} checks[] = {
	{ "backend", check_backend },
	{ "module", check_module },
	{ "paranoid", check_paranoia },
	{ "pmu", check_pmu },
	{ "sample-rate", check_sample_rate },
	{ "locked-memory", check_locked_memory },
	{ "kernel-symbols", check_kernel_symbols },
	{ "debug-data", check_debug_data },
};

static int print_text(const struct finding *findings)
{
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		printf("%-15s %-8s %s\n", checks[i].name, findings[i].limited ? "limited" : "ok",
		       findings[i].text);
		if (findings[i].command[0])
			printf("%24s $ %s\n", "", findings[i].command);
	}
	return EXIT_SUCCESS;
}

static int print_json(const struct finding *findings)
{
	json_t *list = json_array(), *root = json_pack("{so}", "checks", list);
	int ret = root ? 0 : -1;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(checks); i++) {
		const struct finding *finding = &findings[i];

		ret = json_array_append_new(
			list, json_pack("{ss sb ss ss?}", "name", checks[i].name, "ok",
					!finding->limited, "finding", finding->text, "command",
					finding->command[0] ? finding->command : NULL));
	}
	ret = ret ?: json_dumpf(root, stdout, JSON_INDENT(2));
	json_decref(root);
	if (ret) {
		cli_say("cannot write the findings as JSON");
		return EXIT_FAILURE;
	}
	putchar('\n');
	return EXIT_SUCCESS;
}

int cmd_doctor(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	struct finding findings[ARRAY_SIZE(checks)] = {};
	bool json = false;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (option) {
		case 'j':
			json = true;
			break;
		case 'h':
			fputs(usage, stdout);
			return EXIT_SUCCESS;
		default:
			return EXIT_USAGE;
		}
	}
	if (optind < argc)
		return cli_usage_error("doctor takes no argument, but got '%s'", argv[optind]);

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		checks[i].run(&findings[i]);
	return json ? print_json(findings) : print_text(findings);
}
