package driver

import (
	"maps"
	"testing"

	"github.com/iskra-engine/iskra/internal/scheduler"
)

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	for want, settings := range map[string]map[string]string{
		"spark.task.cpus is 2":                    {"spark.task.cpus": "2"},
		"must be less than spark.network.timeout": {"spark.network.timeout": "10s"},
		"allow only 2 executors":                  {"spark.dynamicAllocation.enabled": "true", "spark.dynamicAllocation.minExecutors": "3"},
		"absent.xml: no such file":                {"spark.scheduler.mode": "fair", "spark.scheduler.allocation.file": "absent.xml"},
	} {
		_, err := Start(options(t, settings))
		wantError(t, err, want)
	}
}

const poolFile = "\ufeff<?xml version=\"1.0\"?>\r\n<!-- pools -->\r\n" + `<allocations>
  <pool name="reports"><schedulingMode> fair </schedulingMode><weight>
    2
  </weight><minShare>3</minShare></pool>
  <pool name="plain"/>
</allocations>`

func TestPoolFile(t *testing.T) {
	want := map[string]scheduler.Pool{"reports": {Fair: true, Weight: 2, MinShare: 3}, "plain": {Weight: 1}}
	if got, err := parsePools([]byte(poolFile)); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for pool, want := range map[string]string{
		`<pool/>`:                                                     "pool 1 needs a name",
		`<pool name="a"/><pool name="a"/>`:                            "pool 2 needs a name of its own",
		`<pool name="a">`:                                             "line 1",
		`<pool name="a"><weight>0</weight></pool>`:                    `pool "a": weight "0"`,
		`<pool name="a"><minShare>1.5</minShare></pool>`:              `minShare "1.5"`,
		`<pool name="a"><minshare>1</minshare></pool>`:                "<minshare> is not",
		`<pool name="a"><schedulingMode>LIFO</schedulingMode></pool>`: `"LIFO" is not`,
	} {
		_, err := parsePools([]byte("<allocations>" + pool + "</allocations>"))
		wantError(t, err, want)
	}
}

func FuzzPoolFile(f *testing.F) {
	f.Add([]byte(poolFile))
	f.Fuzz(func(t *testing.T, data []byte) {
		pools, _ := parsePools(data)
		for name, p := range pools {
			if name == "" || p.Weight < 1 || p.MinShare < 0 {
				t.Errorf("pool %q: %+v", name, p)
			}
		}
	})
}
