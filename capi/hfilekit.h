/*
 * hfilekit: write HFiles, and get records into Apache HBase.
 *
 * Errors.  A function that can fail returns an hfk_status. Unless `message` is
 * NULL, *message is then set: to NULL for HFK_OK and HFK_AGAIN, and otherwise to
 * text that the caller frees with hfk_free. A NULL pointer, a closed handle and
 * a fault inside the library are errors of that call, and never end the process.
 *
 * Ownership.  Arguments stay the caller's and are not used after the call
 * returns, except where a function says otherwise. Text is UTF-8 and ends in NUL.
 * Other data is a pointer and a length; the pointer may be NULL if the length is 0.
 *
 * Threads.  Any thread may call any function. A writer or a reader takes one
 * call at a time, and refuses a second with HFK_USAGE. A job or a putter takes any number.
 *
 * Processes.  The library has threads of its own, which a fork does not copy:
 * in a child that has not called exec, calls fail with HFK_FORKED. It cannot be unloaded.
 *
 * Options and jobs are JSON objects whose keys are the flags of the hfilekit
 * command, with underscores. NULL is the empty object.
 */
#ifndef HFILEKIT_H
#define HFILEKIT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only when a program built with an older header would break. */
#define HFK_ABI_VERSION 1

/* Returns the HFK_ABI_VERSION that the library was built with. */
int32_t hfk_abi_version(void);

/* Frees a message or a result. NULL is allowed. */
void hfk_free(void *memory);

typedef int32_t hfk_status;
enum {
  HFK_OK = 0,
  HFK_FAILED = 1,    /* no cell was written to a table */
  HFK_USAGE = 2,     /* a wrong argument, option or handle */
  HFK_PARTIAL = 3,   /* a table may have some of the cells; run the job again */
  HFK_CANCELLED = 4, /* by hfk_job_cancel, with no cell written to a table */
  HFK_BAD_CELL = 5,  /* out of order, or not one that HBase can store */
  HFK_CORRUPT = 6,   /* a damaged HFile */
  HFK_INTERNAL = 7,  /* a fault in the library */
  HFK_FORKED = 8,
  HFK_AGAIN = 9      /* no error: the time ran out */
};

/* Handles are opaque. None is 0, and none is given out twice. */
typedef uint64_t hfk_writer;
typedef uint64_t hfk_reader;
typedef uint64_t hfk_job;
typedef uint64_t hfk_putter;

/* ---- Cells ---- */

typedef struct hfk_bytes {
  const void *data;
  size_t size;
} hfk_bytes;

enum {
  HFK_PUT = 4,
  HFK_DELETE = 8,
  HFK_DELETE_FAMILY_VERSION = 10,
  HFK_DELETE_COLUMN = 12,
  HFK_DELETE_FAMILY = 14
};

/* Stands for the writer's option "timestamp", or else the time at which it was opened. */
#define HFK_DEFAULT_TIMESTAMP INT64_MIN

typedef struct hfk_cell {
  hfk_bytes row, family, qualifier, value;
  /* As HBase stores them: for each, a big-endian uint16 that counts what
   * follows, one byte of type, and the value. */
  hfk_bytes tags;
  int64_t timestamp; /* milliseconds since 1970 */
  uint32_t type;     /* 0 is HFK_PUT */
} hfk_cell;

/*
 * A packed batch is for languages in which an array of pointers is costly. It
 * is cells one after another, without padding. Numbers are little-endian.
 *
 *   int64   timestamp
 *   uint32  type
 *   uint32  sizes of row, family, qualifier, value and tags
 *   bytes   row, family, qualifier, value and tags
 */

/* ---- Writing one HFile ---- */

/*
 * Starts a file on local disk, which gets its name only from a successful
 * hfk_writer_close. The options are those of `hfilekit write`.
 */
hfk_status hfk_writer_open(const char *path, const char *options, hfk_writer *writer, char **message);

/*
 * Takes the next bytes of a file, which are valid during the call, and returns
 * `size`. Any other result fails the writer. Calls come one at a time until the
 * writer is closed or aborted, and from the library's threads unless "threads" is 1.
 */
typedef size_t (*hfk_write_fn)(void *context, const void *data, size_t size);

hfk_status hfk_writer_open_callback(hfk_write_fn write, void *context, const char *options, hfk_writer *writer,
                                    char **message);

/*
 * Appends cells of one family, in HBase's order. *appended, unless NULL, gets
 * how many were taken. After HFK_BAD_CELL, which is about the next one, writing
 * may go on. A failure to write shows in a later call, and in all after it.
 * Cells of one row are fastest where they share the row's pointer.
 */
hfk_status hfk_writer_append(hfk_writer writer, const hfk_cell *cells, size_t count, size_t *appended, char **message);
hfk_status hfk_writer_append_packed(hfk_writer writer, const void *batch, size_t size, size_t *appended, char **message);

/* Adds an entry to the file info. */
hfk_status hfk_writer_set_file_info(hfk_writer writer, const char *key, const void *value, size_t size, char **message);

/* Each ends the handle. Closing finishes the file; where it fails, and on abort, there is none. */
hfk_status hfk_writer_close(hfk_writer writer, char **message);
hfk_status hfk_writer_abort(hfk_writer writer, char **message);

/* ---- Reading HFiles ---- */

/* Reads the files and folders that the job's "inputs" names, as `hfilekit cat` does. */
hfk_status hfk_reader_open(const char *job, hfk_reader *reader, char **message);

/*
 * Each gives the next cells, and none at the end. They are the library's, and
 * are valid until the next call on this reader.
 */
hfk_status hfk_reader_next(hfk_reader reader, const hfk_cell **cells, size_t *count, char **message);
hfk_status hfk_reader_next_packed(hfk_reader reader, const void **batch, size_t *size, char **message);

hfk_status hfk_reader_close(hfk_reader reader, char **message);

/* ---- Jobs ---- */

struct ArrowArrayStream; /* of Arrow's C stream interface */

/*
 * Starts "import", "load", "put", "scan" or "verify" on the library's threads.
 * Every job that starts needs one hfk_job_finish. So do "restore", "doctor" and
 * "loads", which gives a load up where its "inputs" are ["abandon", ID].
 *
 * The input "-" is `arrow`, or where that is NULL, what hfk_job_write is given.
 * The library takes the stream over, even if this call fails with another status
 * than HFK_FORKED, and reads its batches in place. It calls the stream from its
 * own threads, and has released it when hfk_job_finish returns.
 */
hfk_status hfk_job_start(const char *command, const char *job, struct ArrowArrayStream *arrow, hfk_job *started,
                         char **message);

/*
 * Copies bytes to the input "-", which is in the job's "format". HFK_AGAIN means
 * that there was no room within `timeout_ms`, and that nothing was taken. A
 * negative timeout has no end. HFK_FAILED means that the job has ended, and
 * hfk_job_finish says why. Size 0 ends the input.
 */
hfk_status hfk_job_write(hfk_job job, const void *data, size_t size, int32_t timeout_ms, char **message);

typedef struct hfk_progress {
  char phase[32]; /* such as "reading"; empty at first. A longer one is shortened: see hfk_job_phase */
  int64_t done_bytes;
  int64_t total_bytes; /* 0 if not known */
} hfk_progress;

/*
 * Returns HFK_OK once the job has ended, well or not, and HFK_AGAIN if it is
 * still running after `timeout_ms`. It fills in *progress unless that is NULL.
 */
hfk_status hfk_job_wait(hfk_job job, int32_t timeout_ms, hfk_progress *progress, char **message);

/*
 * *phase gets the current phase whole; the caller frees it with hfk_free. After
 * 30 s of waiting for a server or a lock, and every 30 s from then on, the phase
 * is a line that starts with "waiting for " and names it.
 */
hfk_status hfk_job_phase(hfk_job job, char **phase, char **message);

/* Asks the job to stop, and returns at once. */
hfk_status hfk_job_cancel(hfk_job job, char **message);

/*
 * Ends the input, waits for the job, ends the handle, and returns the job's
 * status. So cancel first where the input is incomplete. *result gets the summary
 * as JSON, after a failure too, or NULL; the caller frees it with hfk_free. It
 * has *size bytes and then a NUL. Either pointer may be NULL.
 */
hfk_status hfk_job_finish(hfk_job job, char **result, size_t *size, char **message);

/* ---- Reading a table or a snapshot ---- */

/*
 * Is called on the thread that waits for a scan: before each batch, and every 100 ms.
 * `note` is NULL, a warning, or a line that starts with "waiting for ", and is valid
 * during the call. The scan is cancelled unless the call sets *proceed to 1.
 */
typedef void (*hfk_scan_fn)(void *context, const char *note, int32_t *proceed);

/*
 * Gives the records of `hfilekit scan` as an Arrow stream, and returns when their
 * fields are known. Rows are read from the first get_next on. `listener` may be NULL;
 * it and `context` are used until the stream is released, which ends the scan.
 *
 * The stream takes one call at a time. Its errors are EINVAL for HFK_USAGE, ECANCELED
 * and EIO. Schemas and batches are the caller's, and may outlive the stream and a fork.
 * To write a file or to count rows, start the job "scan" with "out" or "count".
 */
hfk_status hfk_scan(const char *job, hfk_scan_fn listener, void *context, struct ArrowArrayStream *stream, char **message);

/* ---- A long-lived producer of Puts ---- */

/*
 * Each of these may have to wait for the cluster, so each starts a job, which
 * the caller finishes as any other. Finish one before starting the next, where their order matters.
 */

/* The options are those of "put", without inputs. If the job fails, the putter's handle has ended. */
hfk_status hfk_putter_open(const char *options, hfk_putter *putter, hfk_job *started, char **message);

/* Holds where the column's newest version has this value. An empty value stands for an absent column. */
typedef struct hfk_condition {
  hfk_bytes family, qualifier, value;
} hfk_condition;

/*
 * Takes records from `arrow` or from hfk_job_write, as hfk_job_start does. Without
 * a condition the job ends when they are in the buffer. With one it ends when each
 * has an outcome, and its result is a JSON array of "applied", "not applied" and "unknown".
 */
hfk_status hfk_putter_put(hfk_putter putter, const hfk_condition *condition, struct ArrowArrayStream *arrow,
                          hfk_job *started, char **message);

/* Ends when HBase has answered for every record so far, and fails if it has refused any. */
hfk_status hfk_putter_flush(hfk_putter putter, hfk_job *started, char **message);

/* Drops what is unsent, and makes a putter that has failed usable again. */
hfk_status hfk_putter_reset(hfk_putter putter, hfk_job *started, char **message);

/* Ends the handle, flushes and disconnects. The job's result is the summary. */
hfk_status hfk_putter_close(hfk_putter putter, hfk_job *started, char **message);

#ifdef __cplusplus
}
#endif

#endif
