package hfilekit

import (
	"github.com/hfilekit/hfilekit/internal/config"
	"github.com/hfilekit/hfilekit/internal/site"
)

// site reads the job's cluster flags and the settings that they name. The caller closes it.
func (j *Job) site() (*site.Site, error) {
	return site.Open(site.Options{
		Options: config.Options{HBaseSite: j.HBaseSite, ZooKeeper: j.ZooKeeper, ZNode: j.ZNode, Define: j.Define},
	})
}
