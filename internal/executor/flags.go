package executor

import (
	"flag"
	"fmt"
	"io"
	"os"

	pb "github.com/iskra-engine/iskra/proto"
)

// adoptFlags gives the standard flags the values that they have in the driver, which may have
// parsed or set them after this process became an executor.
func adoptFlags(driver *pb.Flags) error {
	// Parsing the same arguments is exact even for flags that accumulate, or cannot print themselves.
	if driver.GetParsed() && !flag.Parsed() {
		for _, f := range driver.GetFlags() {
			if ignore := func(string) error { return nil }; flag.Lookup(f.GetName()) == nil && f.GetIsBool() {
				flag.BoolFunc(f.GetName(), foreign, ignore)
			} else if flag.Lookup(f.GetName()) == nil {
				flag.Func(f.GetName(), foreign, ignore)
			}
		}
		flag.CommandLine.Init(flag.CommandLine.Name(), flag.ContinueOnError)
		flag.CommandLine.SetOutput(io.Discard)
		flag.CommandLine.Usage = func() {}
		_ = flag.CommandLine.Parse(os.Args[1:]) // the driver may have parsed others; the values below settle it
	}
	for _, f := range driver.GetFlags() {
		if own, value := flag.Lookup(f.GetName()), string(f.GetValue()); own != nil && own.Usage != foreign && own.Value.String() != value {
			if err := flag.Set(own.Name, value); err != nil || own.Value.String() != value {
				return fmt.Errorf("flag -%s cannot take the value that it has in the driver: capture the value in the function instead", own.Name)
			}
		}
	}
	return nil
}

// foreign is the usage of a stand-in for a flag that only the driver defines.
const foreign = "defined in the driver"
