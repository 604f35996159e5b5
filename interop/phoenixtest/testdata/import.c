/* import JOB runs a job that is given as JSON, and prints its summary. */
#include <stdio.h>

#include "hfilekit.h"

int main(int argc, char **argv) {
  hfk_job job;
  char *summary, *message = NULL;
  size_t size;
  if (argc != 2 || hfk_job_start("import", argv[1], NULL, &job, &message) != HFK_OK ||
      hfk_job_finish(job, &summary, &size, &message) != HFK_OK) {
    puts(message == NULL ? "usage: import JOB" : message);
    return 1;
  }
  puts(summary);
  hfk_free(summary);
  return 0;
}
