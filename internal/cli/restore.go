package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/hfilekit/hfilekit"
)

func init() {
	register(command{
		name: "restore", help: "Put a table back as it was in a snapshot.",
		scope: "restore", summary: true, writesTable: func(job *hfilekit.Job) bool { return job.Yes },
		examples: []example{
			{"See what it would cost, and change nothing", "restore --table users --snapshot before-refresh"},
			{"Undo a load that had --snapshot before-refresh", "restore --table users --snapshot before-refresh --yes"},
		},
		details: "The table is offline for some seconds, and loses every write since the snapshot.\n" +
			"If a restore is killed, the same command finishes it. A table that was disabled before stays disabled.",
		common: []string{"table", "snapshot", "yes", "state-dir"},
		wording: map[string]string{
			"table":      "The table to put back, as NAME or NAMESPACE:NAME.",
			"snapshot":   "A snapshot of that table.",
			"state-dir":  "The loads' own --state-dir, so that those it undoes can run again (default: your state folder).",
			"no-catalog": "Leave the table's recorded mapping as it is.",
		},
		run: func(ctx context.Context, in *invocation) error {
			summary, err := hfilekit.Restore(ctx, in.job)
			verb := "restored"
			if summary.Resumed {
				verb = "finished restoring"
			}
			return in.report(summary, err, fmt.Sprintf("%s %s to %s", verb, summary.Table, describeSnapshot(summary)))
		},
	})
}

func describeSnapshot(s hfilekit.Summary) string {
	if s.SnapshotTime.IsZero() {
		return "the snapshot " + s.Snapshot
	}
	return fmt.Sprintf("the snapshot %s of %s", s.Snapshot, s.SnapshotTime.Format(time.RFC3339))
}
