package executor

import (
	"os"
	"os/signal"
	"syscall"
)

// onPowerFailure calls leave at the first SIGPWR, which is how Spark's executors are decommissioned too.
func onPowerFailure(leave func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGPWR)
	go func() {
		<-signals
		leave()
	}()
}
