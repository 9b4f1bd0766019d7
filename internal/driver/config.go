package driver

import (
	"fmt"
	"time"

	"github.com/iskra-engine/iskra/internal/conf"
	"github.com/iskra-engine/iskra/internal/scheduler"
)

func schedulerConfig(s conf.Settings, master conf.Master) (c scheduler.Config, err error) {
	c = scheduler.Config{
		MaxTaskFailures: conf.TaskMaxFailures.Get(s), MaxStageAttempts: conf.StageMaxAttempts.Get(s), TaskCPUs: conf.TaskCPUs.Get(s),
		ProcessWait: either(s, conf.LocalityWaitProcess, conf.LocalityWait), NodeWait: either(s, conf.LocalityWaitNode, conf.LocalityWait),
		KillTimeout: conf.KillTimeout.Get(s), ExecutorWait: conf.ExecutorWait.Get(s), Fair: conf.SchedulerMode.Get(s) == "FAIR",
	}
	if c.TaskCPUs > master.Cores {
		return c, fmt.Errorf("%s is %d, but %s gives an executor only %d", conf.TaskCPUs.Name, c.TaskCPUs, master.URL, master.Cores)
	}
	if path := conf.AllocationFile.Get(s); c.Fair && path != "" {
		if c.Pools, err = readPools(path); err != nil {
			return c, fmt.Errorf("%s: %w", conf.AllocationFile.Name, err)
		}
	}
	if master.Kind == conf.Local { // the rest is about choosing among executors
		c.MaxTaskFailures = master.MaxFailures
		return c, nil
	}
	if beat, timeout := conf.HeartbeatInterval.Get(s), conf.NetworkTimeout.Get(s); beat >= timeout {
		return c, fmt.Errorf("%s (%v) must be less than %s (%v)", conf.HeartbeatInterval.Name, beat, conf.NetworkTimeout.Name, timeout)
	}
	c.Executors, c.Migrate = master.Executors, conf.StorageDecommission.Get(s)
	if c.Standby = !conf.Speculation.Get(s); !c.Standby { // speculation would count a task's wait as its time
		c.Speculation = &scheduler.Speculation{
			Interval: conf.SpeculationInterval.Get(s), MinRuntime: conf.SpeculationMinRuntime.Get(s),
			Quantile: conf.SpeculationQuantile.Get(s), Multiplier: conf.SpeculationMultiplier.Get(s),
		}
	}
	if conf.Exclude.Get(s) {
		c.Exclusion = &scheduler.Exclusion{
			TaskPerExecutor: conf.ExcludeTaskPerExecutor.Get(s), TaskPerHost: conf.ExcludeTaskPerNode.Get(s),
			StagePerExecutor: conf.ExcludeStagePerExecutor.Get(s), StagePerHost: conf.ExcludeStagePerNode.Get(s),
			AppPerExecutor: conf.ExcludeAppPerExecutor.Get(s), AppPerHost: conf.ExcludeAppPerNode.Get(s), Timeout: conf.ExcludeTimeout.Get(s),
		}
	}
	if conf.Dynamic.Get(s) {
		c.Dynamic, c.Executors, err = dynamicConfig(s, master)
	}
	return c, err
}

func dynamicConfig(s conf.Settings, master conf.Master) (d *scheduler.Dynamic, initial int, _ error) {
	d = &scheduler.Dynamic{
		Min: conf.DynamicMin.Get(s), Max: master.Executors,
		Backlog: conf.DynamicBacklog.Get(s), SustainedBacklog: either(s, conf.DynamicSustainedBacklog, conf.DynamicBacklog),
		Idle: conf.DynamicIdle.Get(s), CachedIdle: conf.DynamicCachedIdle.Get(s), ShuffleTimeout: conf.DynamicShuffleTimeout.Get(s),
	}
	if most, set := conf.DynamicMax.Lookup(s); set {
		d.Max = min(d.Max, most)
	}
	if initial = max(conf.DynamicInitial.Get(s), d.Min); initial > d.Max {
		return nil, 0, fmt.Errorf("%s or %s is %d, but %s and %s allow only %d executors",
			conf.DynamicMin.Name, conf.DynamicInitial.Name, initial, conf.DynamicMax.Name, master.URL, d.Max)
	}
	if master.Remote() {
		initial = min(max(initial, conf.ExecutorInstances.Get(s)), d.Max)
	}
	return d, initial, nil
}

func either(s conf.Settings, key, fallback conf.Key[time.Duration]) time.Duration {
	if d, set := key.Lookup(s); set {
		return d
	}
	return fallback.Get(s)
}
