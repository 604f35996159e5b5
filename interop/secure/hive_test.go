package secure

import (
	"errors"
	"strings"
	"testing"

	"github.com/hfilekit/hfilekit"
	"github.com/hfilekit/hfilekit/interop/kdc"
	"github.com/hfilekit/hfilekit/interop/metastore"
)

func TestImportRegistersItsTableInASecureMetastore(t *testing.T) {
	c := secureCluster(t)
	keytab, err := c.KDC().AddPrincipal("hive/localhost")
	succeeds(t, err)
	c.Grant("hive", "R", "")
	m := metastore.Start(t, c, "metastore.sasl.enabled=true", "hadoop.rpc.protection=authentication,privacy",
		"metastore.kerberos.principal=hive/localhost@"+kdc.Realm, "metastore.kerberos.keytab.file="+keytab)
	job := jobOn(t, c, c.TableName())
	job.HiveMetastore, job.HiveTable = m.URI, metastore.Database+".people"
	load := func(level, csv string, types map[string]string) error {
		job.Type, job.Define = types, protectedBy(c, level, map[string]string{
			"hive.metastore.sasl.enabled": "true", "hive.metastore.kerberos.principal": "hive/_HOST@" + kdc.Realm,
		})
		_, err := hfilekit.Import(t.Context(), withInput(t, job, csv))
		return err
	}

	err = load("authentication", "id,price\na,1.50\n", map[string]string{"price": "decimal"})
	failsSaying(t, err, "Hive cannot read the column cf:price")
	same(t, "it is a usage error", errors.Is(err, hfilekit.ErrUsage), true)
	failsSaying(t, load("integrity", "id,age\na,30\n", nil), "offers the protection [authentication privacy]", "hadoop.rpc.protection")
	job.DryRun = true
	succeeds(t, load("authentication", "id,age\na,30\n", nil))
	job.DryRun = false
	same(t, "a table exists so far", c.Exists(job.Table) || m.Describe(t, "people") != nil, false)

	succeeds(t, load("authentication", "id,name\na,Ann\n", nil))
	succeeds(t, load("privacy", "id,age\nb,30\n", map[string]string{"age": "int"}))
	same(t, "what Hive reads", strings.Join(m.Select(t, "people"), " "), `{"id":"a","name":"Ann","age":null} {"id":"b","name":null,"age":30}`)
	same(t, "the owner", m.Describe(t, "people").Owner, c.User)
}
