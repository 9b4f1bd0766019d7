package driver

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/iskra-engine/iskra/internal/scheduler"
)

func readPools(path string) (map[string]scheduler.Pool, error) {
	data, err := os.ReadFile(strings.TrimPrefix(path, "file://"))
	if err != nil {
		return nil, err
	}
	pools, err := parsePools(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return pools, nil
}

// parsePools reads Spark's fairscheduler.xml.
func parsePools(data []byte) (map[string]scheduler.Pool, error) {
	var file struct {
		XMLName xml.Name `xml:"allocations"`
		Pools   []struct {
			Name     string                       `xml:"name,attr"`
			Mode     string                       `xml:"schedulingMode"`
			Weight   string                       `xml:"weight"`
			MinShare string                       `xml:"minShare"`
			Unknown  []struct{ XMLName xml.Name } `xml:",any"`
		} `xml:"pool"`
	}
	if err := xml.Unmarshal(data, &file); err != nil {
		return nil, fmt.Errorf("not an XML file of pools, in UTF-8: %w", err)
	}
	pools := map[string]scheduler.Pool{}
	for i, p := range file.Pools {
		mode := strings.ToUpper(cmp.Or(strings.TrimSpace(p.Mode), "FIFO"))
		weight, weightOK := wholeNumber(p.Weight, 1)
		minShare, minShareOK := wholeNumber(p.MinShare, 0)
		switch _, taken := pools[p.Name]; {
		case p.Name == "" || taken:
			return nil, fmt.Errorf("pool %d needs a name of its own", i+1)
		case len(p.Unknown) > 0:
			return nil, fmt.Errorf("pool %q: <%s> is not schedulingMode, weight or minShare", p.Name, p.Unknown[0].XMLName.Local)
		case mode != "FIFO" && mode != "FAIR":
			return nil, fmt.Errorf("pool %q: schedulingMode %q is not FIFO or FAIR", p.Name, p.Mode)
		case !weightOK:
			return nil, fmt.Errorf("pool %q: weight %q is not a whole number from 1", p.Name, p.Weight)
		case !minShareOK:
			return nil, fmt.Errorf("pool %q: minShare %q is not a whole number from 0", p.Name, p.MinShare)
		}
		pools[p.Name] = scheduler.Pool{Fair: mode == "FAIR", Weight: weight, MinShare: minShare}
	}
	return pools, nil
}

// wholeNumber reads a number whose least value is also its default.
func wholeNumber(text string, least int) (int, bool) {
	n, err := strconv.ParseInt(cmp.Or(strings.TrimSpace(text), strconv.Itoa(least)), 10, 32)
	return int(n), err == nil && int(n) >= least
}
