/* The public functions. Each enters Go unless the process has forked, where Go would hang. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "arrow.h"
#include "private.h"

static int forked;

static void note_fork(void) { forked = 1; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, note_fork); }

/*
 * Go seeds math/rand from the 16 bytes that the kernel gives a program at exec,
 * which workers forked from one parent share. They would then generate the same
 * row keys, and have the same ID at a namenode, which would answer one with
 * another's cached reply. The priority puts this before Go's own start, which
 * overwrites the bytes too: libc has long since taken what it needs of them.
 */
__attribute__((constructor(101))) static void reseed(void) {
  void *seed = (void *)getauxval(AT_RANDOM);
  /* glibc has a function for this call only from 2.25. */
  if (seed != NULL && syscall(SYS_getrandom, seed, 16, 0) != 16) {
    memset(seed, 0, 16); /* Go then finds a seed of its own. */
  }
}

static hfk_status refuse_fork(char **message) {
  if (message != NULL) {
    *message = strdup("this process was forked after hfilekit was loaded, and a fork does not copy the library's threads; "
                      "start workers as new programs (in Python, with multiprocessing's \"spawn\" method), "
                      "or fork before hfilekit's first use");
  }
  return HFK_FORKED;
}

#define ENTER(function, ...) return forked ? refuse_fork(message) : function(__VA_ARGS__, message)

int32_t hfk_abi_version(void) { return HFK_ABI_VERSION; }

void hfk_free(void *memory) { free(memory); }

hfk_status hfk_writer_open(const char *path, const char *options, hfk_writer *writer, char **message) {
  ENTER(writerOpen, (char *)path, (char *)options, writer);
}

hfk_status hfk_writer_open_callback(hfk_write_fn write, void *context, const char *options, hfk_writer *writer,
                                    char **message) {
  ENTER(writerOpenCallback, write, (uintptr_t)context, (char *)options, writer);
}

hfk_status hfk_writer_append(hfk_writer writer, const hfk_cell *cells, size_t count, size_t *appended, char **message) {
  ENTER(writerAppend, writer, (hfk_cell *)cells, count, appended);
}

hfk_status hfk_writer_append_packed(hfk_writer writer, const void *batch, size_t size, size_t *appended, char **message) {
  ENTER(writerAppendPacked, writer, (void *)batch, size, appended);
}

hfk_status hfk_writer_set_file_info(hfk_writer writer, const char *key, const void *value, size_t size, char **message) {
  ENTER(writerSetFileInfo, writer, (char *)key, (void *)value, size);
}

hfk_status hfk_writer_close(hfk_writer writer, char **message) { ENTER(writerClose, writer); }

hfk_status hfk_writer_abort(hfk_writer writer, char **message) { ENTER(writerAbort, writer); }

hfk_status hfk_reader_open(const char *job, hfk_reader *reader, char **message) { ENTER(readerOpen, (char *)job, reader); }

hfk_status hfk_reader_next(hfk_reader reader, const hfk_cell **cells, size_t *count, char **message) {
  ENTER(readerNext, reader, (hfk_cell **)cells, count);
}

hfk_status hfk_reader_next_packed(hfk_reader reader, const void **batch, size_t *size, char **message) {
  ENTER(readerNextPacked, reader, (void **)batch, size);
}

hfk_status hfk_reader_close(hfk_reader reader, char **message) { ENTER(readerClose, reader); }

hfk_status hfk_job_start(const char *command, const char *job, struct ArrowArrayStream *arrow, hfk_job *started,
                         char **message) {
  ENTER(jobStart, (char *)command, (char *)job, arrow, started);
}

hfk_status hfk_job_write(hfk_job job, const void *data, size_t size, int32_t timeout_ms, char **message) {
  ENTER(jobWrite, job, (void *)data, size, timeout_ms);
}

hfk_status hfk_job_wait(hfk_job job, int32_t timeout_ms, hfk_progress *progress, char **message) {
  ENTER(jobWait, job, timeout_ms, progress);
}

hfk_status hfk_job_phase(hfk_job job, char **phase, char **message) { ENTER(jobPhase, job, phase); }

hfk_status hfk_job_cancel(hfk_job job, char **message) { ENTER(jobCancel, job); }

hfk_status hfk_job_finish(hfk_job job, char **result, size_t *size, char **message) {
  ENTER(jobFinish, job, result, size);
}

hfk_status hfk_putter_open(const char *options, hfk_putter *putter, hfk_job *started, char **message) {
  ENTER(putterOpen, (char *)options, putter, started);
}

hfk_status hfk_putter_put(hfk_putter putter, const hfk_condition *condition, struct ArrowArrayStream *arrow,
                          hfk_job *started, char **message) {
  ENTER(putterPut, putter, (hfk_condition *)condition, arrow, started);
}

hfk_status hfk_putter_flush(hfk_putter putter, hfk_job *started, char **message) { ENTER(putterFlush, putter, started); }

hfk_status hfk_putter_reset(hfk_putter putter, hfk_job *started, char **message) { ENTER(putterReset, putter, started); }

hfk_status hfk_putter_close(hfk_putter putter, hfk_job *started, char **message) { ENTER(putterClose, putter, started); }

/* The private data of a scan's Arrow stream. */
typedef struct {
  uint64_t handle;
  char *message; /* of the last call */
  reword_fn reword;
} scan;

/* Returns the place for the message of the stream's next call. */
static char **next_message(scan *s) {
  free(s->message);
  s->message = NULL;
  return &s->message;
}

static int errno_of(hfk_status status) {
  switch (status) {
  case HFK_OK:
    return 0;
  case HFK_USAGE:
    return EINVAL;
  case HFK_CANCELLED:
    return ECANCELED;
  default:
    return EIO;
  }
}

static void reword_message(scan *s) {
  if (s->reword == NULL || s->message == NULL) {
    return;
  }
  size_t capacity = 2 * strlen(s->message) + 64;
  char *grown = realloc(s->message, capacity);
  if (grown != NULL) {
    s->message = grown;
    s->reword(grown, capacity);
  }
}

static int scan_get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
  scan *s = stream->private_data;
  char **message = next_message(s);
  return errno_of(forked ? refuse_fork(message) : scanSchema(s->handle, out, message));
}

static int scan_get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
  scan *s = stream->private_data;
  char **message = next_message(s);
  hfk_status status = forked ? refuse_fork(message) : scanNext(s->handle, out, message);
  reword_message(s);
  return errno_of(status);
}

static const char *scan_get_last_error(struct ArrowArrayStream *stream) { return ((scan *)stream->private_data)->message; }

static void scan_release(struct ArrowArrayStream *stream) {
  scan *s = stream->private_data;
  if (!forked) {
    scanClose(s->handle, NULL);
  }
  free(s->message);
  free(s);
  stream->release = NULL;
}

hfk_status hfk_scan(const char *job, hfk_scan_fn listener, void *context, struct ArrowArrayStream *stream, char **message) {
  scan opened = {0};
  if (stream != NULL) {
    stream->release = NULL;
  }
  hfk_status status = forked ? refuse_fork(message)
                             : scanOpen((char *)job, listener, (uintptr_t)context, stream ? &opened.handle : NULL, message);
  if (status != HFK_OK) {
    return status;
  }
  scan *s = malloc(sizeof *s);
  if (s == NULL) {
    scanClose(opened.handle, NULL);
    return HFK_FAILED;
  }
  *s = opened;
  *stream = (struct ArrowArrayStream){scan_get_schema, scan_get_next, scan_get_last_error, scan_release, s};
  return HFK_OK;
}

void hfk_private_scan_reword(struct ArrowArrayStream *stream, reword_fn reword) {
  if (stream != NULL && stream->release == scan_release) {
    ((scan *)stream->private_data)->reword = reword;
  }
}

int32_t call_listener(hfk_scan_fn listener, uintptr_t context, const char *note) {
  int32_t proceed = 0;
  listener((void *)context, note, &proceed);
  return proceed;
}

hfk_status hfk_private_main(const char *const *arguments, size_t count, int32_t *exit_status, char **message) {
  ENTER(runMain, (char **)arguments, count, exit_status);
}

/* Go cannot call a function pointer. It holds the context as a number, since that need be no address. */
size_t call_write(hfk_write_fn write, uintptr_t context, void *data, size_t size) { return write((void *)context, data, size); }
