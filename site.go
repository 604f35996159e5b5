package hfilekit

import (
	"github.com/hfilekit/hfilekit/internal/config"
	"github.com/hfilekit/hfilekit/internal/site"
	"github.com/hfilekit/hfilekit/internal/units"
	"github.com/hfilekit/hfilekit/internal/usage"
)

// site reads the job's cluster flags and the settings that they name. The caller closes it.
func (j *Job) site() (*site.Site, error) {
	delay, err := units.ParseDuration(j.RetryDelay, 0)
	if err != nil {
		return nil, usage.Errorf("--retry-delay: %w", err)
	}
	if j.Retries != nil && *j.Retries < -1 {
		return nil, usage.Errorf("--retries %d is no count; give 0 or more, or -1 for ever", *j.Retries)
	}
	return site.Open(site.Options{
		Options: config.Options{HBaseSite: j.HBaseSite, ZooKeeper: j.ZooKeeper, ZNode: j.ZNode, Define: j.Define},
		Retries: j.Retries, RetryDelay: delay, Principal: j.Principal, Keytab: j.Keytab,
	})
}
