// SPDX-License-Identifier: MIT
/* The container: a header that zstd's tools skip, then the message in one frame with a checksum. */
#include "formats/native.h"

#include <endian.h>
#include <sys/stat.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/array.h"
#include "base/error.h"
#include "base/file.h"

#define SIGNATURE "pmuprof"
#define MAX_FILE (sizeof(struct header) + ZSTD_COMPRESSBOUND(NATIVE_MAX_MESSAGE))
#define READ_CHUNK (256 << 10)

/* Little-endian. */
struct header {
	uint32_t magic;	 /* of a skippable zstd frame */
	uint32_t length; /* of the rest of the header, and of any padding after it */
	char signature[8];
	uint32_t version;
};

#define HEADER_LENGTH (sizeof(struct header) - offsetof(struct header, signature))

static size_t least_file_size(uint64_t message_size)
{
	return message_size > NATIVE_SMALL_MESSAGE ? howmany(message_size, NATIVE_MAX_RATIO) : 0;
}

static struct header make_header(size_t padding)
{
	return (struct header){
		.magic = htole32(ZSTD_MAGIC_SKIPPABLE_START),
		.length = htole32(HEADER_LENGTH + padding),
		.signature = SIGNATURE,
		.version = htole32(NATIVE_VERSION),
	};
}

static int wrap(const void *message, size_t message_size, void **bytes, size_t *size,
		struct prof_error *err)
{
	size_t room = ZSTD_compressBound(message_size), packed = 0, padding = 0;
	char *file = malloc(sizeof(struct header) + room), *frame;
	ZSTD_CCtx *context = ZSTD_createCCtx();
	struct header header;

	if (file && context) {
		ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
		packed =
			ZSTD_compress2(context, file + sizeof(header), room, message, message_size);
	}
	ZSTD_freeCCtx(context);
	if (!packed || ZSTD_isError(packed)) {
		free(file);
		return fail_nomem(err);
	}
	/* A profile that compresses too well is padded, so that readers can hold to the ratio. */
	frame = file + sizeof(header);
	if (packed < least_file_size(message_size)) {
		padding = least_file_size(message_size) - packed;
		memmove(frame + padding, frame, packed);
		memset(frame, 0, padding);
	}
	header = make_header(padding);
	memcpy(file, &header, sizeof(header));
	*bytes = file;
	*size = sizeof(header) + padding + packed;
	return 0;
}

int native_encode(const struct prof_profile *profile, void **bytes, size_t *size,
		  struct prof_error *err)
{
	void *message = NULL;
	size_t message_size = 0;
	int ret;

	ret = native_pack(profile, &message, &message_size, err);
	if (!ret)
		ret = wrap(message, message_size, bytes, size, err);
	free(message);
	return ret;
}

int prof_profile_save(const struct prof_profile *profile, const char *path, struct prof_error *err)
{
	struct output output;
	void *bytes = NULL;
	size_t size = 0;
	int ret;

	if (!profile || !path)
		return fail(err, -EINVAL, "saving needs a profile and a path");
	ret = native_encode(profile, &bytes, &size, err) ?: output_open(&output, path, err);
	if (!ret) {
		fwrite(bytes, 1, size, output.stream);
		ret = output_commit(&output, err);
	}
	free(bytes);
	return ret;
}

static int cut_short(struct prof_error *err)
{
	return fail(err, -EBADMSG, "the profile is cut short");
}

static int check_header(const void *bytes, size_t size, struct header *header,
			struct prof_error *err)
{
	const struct header ours = make_header(0);

	if (!size)
		return fail(err, -EBADMSG, "the file is empty");
	*header = ours;
	memcpy(header, bytes, MIN(size, sizeof(*header)));
	if (!memcmp(header, "PERFILE2", 8))
		return fail(err, -EBADMSG, "it is one of perf's files, not a pmuprof profile");
	if (header->magic != ours.magic ||
	    memcmp(header->signature, ours.signature, sizeof(ours.signature)) != 0)
		return fail(err, -EBADMSG, "it is not a pmuprof profile");
	if (size < sizeof(*header))
		return cut_short(err);
	if (header->version != ours.version)
		return fail(err, -EPROTONOSUPPORT,
			    "it has format version %u, and pmuprof %s reads version %d",
			    le32toh(header->version), prof_version(), NATIVE_VERSION);
	if (le32toh(header->length) < HEADER_LENGTH)
		return fail(err, -EBADMSG, "the profile is damaged: its header is too short");
	return 0;
}

static int zstd_failure(size_t code, struct prof_error *err)
{
	if (ZSTD_getErrorCode(code) == ZSTD_error_srcSize_wrong)
		return cut_short(err);
	if (ZSTD_getErrorCode(code) == ZSTD_error_memory_allocation)
		return fail_nomem(err);
	return fail(err, -EBADMSG, "the profile is damaged: %s", ZSTD_getErrorName(code));
}

/* Checks all that can be checked before memory is spent on the message. */
static int check_frame(const uint8_t *frame, size_t size, size_t file_size, size_t *message_size,
		       struct prof_error *err)
{
	/* RFC 8878, section 3.1.1.1.1 */
	const size_t descriptor_at = 4, checksum_flag = 1 << 2;
	size_t framed = ZSTD_findFrameCompressedSize(frame, size);
	unsigned long long declared = ZSTD_getFrameContentSize(frame, size);

	if (size <= descriptor_at)
		return cut_short(err);
	if (ZSTD_isError(framed))
		return zstd_failure(framed, err);
	if (framed != size)
		return fail(err, -EBADMSG, "the profile is damaged: %zu bytes follow its end",
			    size - framed);
	if (declared >= ZSTD_CONTENTSIZE_ERROR || !(frame[descriptor_at] & checksum_flag))
		return fail(err, -EBADMSG, "the profile is damaged: it lacks its size or checksum");
	if (declared > NATIVE_MAX_MESSAGE)
		return fail(err, -E2BIG, "it unpacks to %llu bytes, past the limit of 2 GiB",
			    declared);
	if (file_size < least_file_size(declared))
		return fail(err, -E2BIG,
			    "it unpacks to %llu bytes, past the limit of %d times its size",
			    declared, NATIVE_MAX_RATIO);
	*message_size = declared;
	return 0;
}

int native_decode(const void *bytes, size_t size, struct prof_profile **out, struct prof_error *err)
{
	size_t start, message_size = 0, unpacked;
	const uint8_t *file = bytes;
	struct header header;
	void *message;
	int ret;

	*out = NULL;
	ret = check_header(bytes, size, &header, err);
	if (ret)
		return ret;
	start = offsetof(struct header, signature) + le32toh(header.length);
	if (start > size)
		return cut_short(err);
	ret = check_frame(file + start, size - start, size, &message_size, err);
	if (ret)
		return ret;
	message = malloc(message_size + 1);
	if (!message)
		return fail_nomem(err);
	unpacked = ZSTD_decompress(message, message_size, file + start, size - start);
	if (ZSTD_isError(unpacked))
		ret = zstd_failure(unpacked, err);
	else
		ret = native_unpack(message, unpacked, out, err);
	free(message);
	return ret;
}

static int load_stream(FILE *stream, struct prof_profile **out, struct prof_error *err)
{
	ARRAY(char) file = { 0 };
	struct header header;
	struct stat status;
	uint64_t known_size = fstat(fileno(stream), &status) ? 0 : status.st_size;
	int ret = 0;

	/* The header is checked as it comes, so that an endless or huge stranger is not read. */
	while (!ret && !feof(stream)) {
		if (!array_reserve(&file, file.count + READ_CHUNK)) {
			ret = fail_nomem(err);
			break;
		}
		file.count += fread(file.items + file.count, 1, READ_CHUNK, stream);
		if (ferror(stream))
			ret = fail(err, -errno, "%s", strerror(errno));
		else
			ret = check_header(file.items, file.count, &header, err);
		if (!ret && MAX(file.count, known_size) > MAX_FILE)
			ret = fail(err, -E2BIG, "it is past the limit of 2 GiB");
	}
	ret = ret ?: native_decode(file.items, file.count, out, err);
	array_free(&file);
	return ret;
}

int native_load(const char *path, struct prof_profile **out, struct prof_error *err)
{
	FILE *stream = fopen(path, "re");
	struct prof_error cause;
	int ret;

	*out = NULL;
	if (!stream)
		return fail_errno(err, -errno, "cannot read '%s'", path);
	ret = load_stream(stream, out, &cause);
	fclose(stream);
	return ret ? fail(err, ret, "cannot read '%s': %s", path, cause.message) : 0;
}
