/*
 * What the Python package needs beyond hfilekit.h. It ships with the library that it
 * calls, so these are no part of the ABI, and may change with any version.
 */
#ifndef HFILEKIT_PRIVATE_H
#define HFILEKIT_PRIVATE_H

#include "hfilekit.h"

/*
 * Lets a binding put the errors of get_next in its own terms, since they go straight to
 * the stream's consumer. `reword` may overwrite the message with a string of at most
 * `capacity` bytes, its NUL included. A stream that is not hfk_scan's is left as it is.
 */
typedef void (*reword_fn)(char *message, size_t capacity);
void hfk_private_scan_reword(struct ArrowArrayStream *stream, reword_fn reword);

/*
 * Runs the hfilekit command, for the wheel's launcher. The arguments leave out the
 * program's name. It takes over the process: it uses the standard streams, handles
 * signals, and may exit. Once it has returned, exit with *exit_status.
 */
hfk_status hfk_private_main(const char *const *arguments, size_t count, int32_t *exit_status, char **message);

#endif
