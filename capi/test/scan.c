/* scan TABLE SNAPSHOT loads that table of the cluster in HBASE_CONF_DIR, and reads both as Arrow streams. */
#include <errno.h>

#include "arrow.h"
#include "check.h"

static const char *table;

/* Returns a job of the table with more keys, valid until the next call. */
static const char *of_table(const char *keys) {
  static char job[512];
  snprintf(job, sizeof job, "{\"table\": \"%s\", %s}", table, keys);
  return job;
}

static void obey(void *wish, const char *note, int32_t *proceed) {
  REQUIRE(note == NULL || *note != 0);
  *proceed = *(int32_t *)wish;
}

static void batches_outlive_their_stream(void) {
  struct ArrowArrayStream stream;
  struct ArrowSchema schema;
  struct ArrowArray batch, end;
  OK(hfk_scan(of_table("\"start\": 2"), NULL, NULL, &stream, &message));
  REQUIRE(stream.get_schema(&stream, &schema) == 0 && stream.get_next(&stream, &batch) == 0);
  REQUIRE(stream.get_next(&stream, &end) == 0 && end.release == NULL);
  stream.release(&stream);
  REQUIRE(schema.n_children == 2 && strcmp(schema.children[0]->format, "l") == 0 && strcmp(schema.children[1]->name, "name") == 0);
  schema.release(&schema);

  struct ArrowArray names = *batch.children[1]; /* moved out, as Arrow allows */
  batch.children[1]->release = NULL;
  REQUIRE(batch.length == 2 && ((const int64_t *)batch.children[0]->buffers[1])[1] == 10);
  batch.release(&batch);
  REQUIRE(memcmp(names.buffers[2], "GraceAlan", 9) == 0);
  names.release(&names);
}

static void errors_reach_the_caller(void) {
  struct ArrowArrayStream stream;
  struct ArrowArray batch;
  EXPECT(HFK_USAGE, "NULL", hfk_scan(of_table("\"limit\": 1"), NULL, NULL, NULL, &message));
  EXPECT(HFK_USAGE, "--key", hfk_scan(of_table("\"key\": \"x\""), NULL, NULL, &stream, &message));
  REQUIRE(stream.release == NULL);

  OK(hfk_scan(of_table("\"no_catalog\": true, \"type\": \"cf:name=long\""), NULL, NULL, &stream, &message));
  for (int i = 0; i < 2; i++) {
    REQUIRE(stream.get_next(&stream, &batch) == EIO && strstr(stream.get_last_error(&stream), "does not fit") != NULL);
  }
  stream.release(&stream);

  int32_t wish = 1;
  OK(hfk_scan(of_table("\"limit\": 3"), obey, &wish, &stream, &message));
  wish = 0;
  REQUIRE(stream.get_next(&stream, &batch) == ECANCELED);
  stream.release(&stream);
}

static void a_snapshot_is_read(const char *folder) {
  struct ArrowArrayStream stream;
  struct ArrowArray batch;
  char job[1024];
  snprintf(job, sizeof job, "{\"inputs\": [\"%s\"], \"no_catalog\": true, \"type\": \"*=string\"}", folder);
  OK(hfk_scan(job, NULL, NULL, &stream, &message));
  REQUIRE(stream.get_next(&stream, &batch) == 0 && batch.length == 2 && batch.n_children == 2);
  REQUIRE(memcmp(batch.children[0]->buffers[2], "ab", 2) == 0 && memcmp(batch.children[1]->buffers[2], "AdaGrace", 8) == 0);
  batch.release(&batch);
  REQUIRE(stream.get_next(&stream, &batch) == 0 && batch.release == NULL);
  stream.release(&stream);
}

int main(int count, char **arguments) {
  REQUIRE(count == 3);
  table = arguments[1];
  hfk_job job;
  const char *csv = "id,name\n1,Ada\n2,Grace\n10,Alan\n";
  OK(hfk_job_start("put", of_table("\"inputs\": \"-\", \"row_key\": \"id\", \"type\": \"id=long\""), NULL, &job, &message));
  OK(hfk_job_write(job, csv, strlen(csv), -1, &message));
  OK(hfk_job_finish(job, NULL, NULL, &message));
  batches_outlive_their_stream();
  errors_reach_the_caller();
  a_snapshot_is_read(arguments[2]);
  return 0;
}
