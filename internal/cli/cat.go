package cli

import (
	"bufio"
	"cmp"
	"context"
	"os"

	jobs "github.com/hfilekit/hfilekit/internal/job"
	"github.com/hfilekit/hfilekit/internal/mapping/celllines"
	"github.com/hfilekit/hfilekit/keyvalue"
)

func init() {
	register(command{
		name: "cat", help: "Print the cells of HFiles as cell lines.", scope: "read", streams: true,
		argument: "path", argumentHelp: "HFiles, folders of them, or a snapshot's or a table's folder.",
		examples: []example{
			{"Print the first cells of a folder of HFiles", "cat hfiles | head"},
			{"Print one file that is on HDFS", "cat hdfs:///user/etl/hfiles/cf/part-0"},
			{"Print every version and delete marker of a snapshot", "cat hdfs:///hbase/.hbase-snapshot/monday"},
		},
		hidden: []string{"zookeeper", "znode"}, wording: storageWording,
		run: func(ctx context.Context, in *invocation) error {
			out := bufio.NewWriterSize(os.Stdout, 256<<10)
			err := jobs.EachCell(ctx, in.job, func(c *keyvalue.Cell) error {
				_, err := out.Write(celllines.Append(out.AvailableBuffer(), c))
				return err
			})
			return cmp.Or(err, out.Flush())
		},
	})
}
