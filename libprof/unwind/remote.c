// SPDX-License-Identifier: MIT
#include "unwind/remote.h"

#include <libunwind.h>

#include "space/binary.h"
#include "space/space.h"

/* Where libunwind is told that an image's FDE index is. No user address is that high. */
#define INDEX_ADDRESS 0xf000000000000000ULL
/* libunwind reads tables and expressions through us, so this ends a loop in a damaged one. */
#define MAX_READS_PER_STEP 200000

/* Exported for the sake of accessors such as ours, though no installed header declares it. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table,
			unw_proc_info_t *info, int need_unwind_info, void *arg);

struct remote {
	unw_addr_space_t handle;
	uint64_t version; /* of the address space that libunwind's cache describes */
	struct remote_target *target;
	/* The image whose tables are being read. */
	struct binary *binary;
	uint64_t bias;
	int reads_left;
};

static int find_proc_info(unw_addr_space_t handle, unw_word_t pc, unw_proc_info_t *info,
			  int need_unwind_info, void *arg)
{
	struct remote *remote = arg;
	const struct remote_target *target = remote->target;
	const struct code_mapping *mapping = address_space_find(target->space, pc, target->time);
	unw_dyn_info_t table = { .format = UNW_INFO_FORMAT_REMOTE_TABLE };
	const struct fde_index *index;
	int ret;

	/* Never -UNW_ENOINFO, which libunwind takes as leave to guess. */
	if (!mapping || !mapping->image->binary || !binary_intact(mapping->image->binary))
		return -UNW_EINVAL;
	remote->binary = mapping->image->binary;
	remote->bias = mapping->bias;
	index = binary_fdes(remote->binary);
	table.start_ip = mapping->start;
	table.end_ip = mapping->end;
	table.u.rti.segbase = index->base + mapping->bias;
	table.u.rti.table_data = INDEX_ADDRESS;
	table.u.rti.table_len = index->count * sizeof(struct fde_entry) / sizeof(unw_word_t);
	ret = search_unwind_table(handle, pc, &table, info, need_unwind_info, arg);
	return ret == -UNW_ENOINFO ? -UNW_EINVAL : ret;
}

/* libunwind reads whole aligned words, and a table may end inside one. */
static bool read_file(const struct binary *binary, uint64_t address, unw_word_t *word)
{
	for (size_t size = sizeof(*word); size; size--) {
		const uint8_t *bytes = binary_at(binary, address, size);

		if (bytes) {
			*word = 0;
			memcpy(word, bytes, size);
			return true;
		}
	}
	return false;
}

static bool read_table(const struct remote *remote, uint64_t address, unw_word_t *word)
{
	const struct fde_index *index;

	if (!remote->binary)
		return false;
	if (address < INDEX_ADDRESS)
		return read_file(remote->binary, address - remote->bias, word);
	index = binary_fdes(remote->binary);
	address = (address - INDEX_ADDRESS) / sizeof(struct fde_entry);
	if (address >= index->count)
		return false;
	memcpy(word, &index->entries[address], sizeof(*word));
	return true;
}

/* A personality routine's address is read from the program's data. We never use it. */
static bool is_zeroed_data(const struct remote *remote, uint64_t address)
{
	for (size_t i = 0; remote->binary && i < remote->binary->segment_count; i++) {
		const GElf_Phdr *segment = &remote->binary->segments[i];

		if (segment->p_type == PT_LOAD &&
		    address - remote->bias - segment->p_vaddr < segment->p_memsz)
			return true;
	}
	return false;
}

static int access_mem(unw_addr_space_t handle UNUSED, unw_word_t address, unw_word_t *word,
		      int write, void *arg)
{
	struct remote *remote = arg;

	if (write || remote->reads_left-- <= 0)
		return -UNW_EINVAL;
	if (read_table(remote, address, word))
		return 0;
	*word = 0;
	if (is_zeroed_data(remote, address))
		return 0;
	return stack_read(remote->target->stack, address, word) ? 0 : -UNW_EINVAL;
}

/* On both architectures libunwind's register numbers are DWARF's. */
static int access_reg(unw_addr_space_t handle UNUSED, unw_regnum_t reg, unw_word_t *value,
		      int write, void *arg)
{
	const struct regs *regs = &((struct remote *)arg)->target->regs;

	if (write || reg < 0 || reg >= REGS_COUNT || !(regs->valid >> reg & 1))
		return -UNW_EBADREG;
	*value = regs->value[reg];
	return 0;
}

static int access_fpreg(unw_addr_space_t handle UNUSED, unw_regnum_t reg UNUSED,
			unw_fpreg_t *value UNUSED, int write UNUSED, void *arg UNUSED)
{
	return -UNW_EBADREG;
}

static void put_unwind_info(unw_addr_space_t handle UNUSED, unw_proc_info_t *info UNUSED,
			    void *arg UNUSED)
{
}

static int get_dyn_info_list_addr(unw_addr_space_t handle UNUSED, unw_word_t *address UNUSED,
				  void *arg UNUSED)
{
	return -UNW_ENOINFO;
}

struct remote *remote_create(void)
{
	return calloc(1, sizeof(struct remote));
}

void remote_destroy(struct remote *remote)
{
	if (remote && remote->handle)
		unw_destroy_addr_space(remote->handle);
	free(remote);
}

static bool begin(struct remote *remote, struct remote_target *target, unw_cursor_t *cursor)
{
	unw_accessors_t accessors = { .find_proc_info = find_proc_info,
				      .put_unwind_info = put_unwind_info,
				      .get_dyn_info_list_addr = get_dyn_info_list_addr,
				      .access_mem = access_mem,
				      .access_reg = access_reg,
				      .access_fpreg = access_fpreg };

	if (!remote->handle)
		remote->handle = unw_create_addr_space(&accessors, 0);
	remote->target = target;
	remote->binary = NULL;
	remote->reads_left = MAX_READS_PER_STEP;
	return remote->handle && target->space && !unw_init_remote(cursor, remote->handle, remote);
}

bool remote_step(struct remote *remote, struct remote_target *target)
{
	const uint64_t needed = 1ULL << REGS_PC | 1ULL << REGS_SP;
	struct regs caller = {};
	unw_cursor_t cursor;

	if (!begin(remote, target, &cursor))
		return false;
	unw_set_caching_policy(remote->handle, UNW_CACHE_NONE);
	if (unw_step(&cursor) <= 0)
		return false;
	for (int reg = 0; reg < REGS_PC; reg++)
		if (!unw_get_reg(&cursor, reg, &caller.value[reg]))
			caller.valid |= 1ULL << reg;
	if (!unw_get_reg(&cursor, UNW_REG_IP, &caller.value[REGS_PC]))
		caller.valid |= 1ULL << REGS_PC;
	/* On arm64 a failed step falls back to the link register, and leaves the sp as it was. */
	if ((caller.valid & needed) != needed ||
	    caller.value[REGS_SP] == target->regs.value[REGS_SP])
		return false;
	target->regs = caller;
	return true;
}

/* With its cache on, libunwind comes back to an expression without asking for its image. */
static void select_image(struct remote *remote, uint64_t pc)
{
	const struct remote_target *target = remote->target;
	const struct code_mapping *mapping = address_space_find(target->space, pc, target->time);

	remote->binary = mapping ? mapping->image->binary : NULL;
	remote->bias = mapping ? mapping->bias : 0;
	remote->reads_left = MAX_READS_PER_STEP;
}

size_t remote_backtrace(struct remote *remote, struct remote_target *target, uint64_t *pcs,
			size_t max)
{
	uint64_t version = address_space_version(target->space, target->time);
	unw_cursor_t cursor;
	size_t count = 0;

	if (!begin(remote, target, &cursor))
		return 0;
	unw_set_caching_policy(remote->handle, UNW_CACHE_GLOBAL);
	if (!version || version != remote->version)
		unw_flush_cache(remote->handle, 0, 0);
	remote->version = version;
	pcs[0] = target->regs.value[REGS_PC];
	do {
		select_image(remote, pcs[count++]);
	} while (count < max && unw_step(&cursor) > 0 &&
		 !unw_get_reg(&cursor, UNW_REG_IP, &pcs[count]));
	return count;
}
