package conf

import (
	"encoding/json"
	"fmt"
	"os"
)

const (
	masterVariable    = "ISKRA_MASTER"
	submittedVariable = "ISKRA_SUBMITTED"
)

// Submitted returns the settings that this process was started with:
// those of iskra submit, over the master that the environment names.
func Submitted() (map[string]string, error) {
	values := map[string]string{}
	if master := os.Getenv(masterVariable); master != "" {
		values[MasterURL.Name] = master
	}
	if encoded := os.Getenv(submittedVariable); encoded != "" {
		if err := json.Unmarshal([]byte(encoded), &values); err != nil {
			return nil, fmt.Errorf("read %s: %w", submittedVariable, err)
		}
	}
	return values, nil
}

// Export puts the settings into the environment, where [Submitted] finds them in a program started next.
func (s Settings) Export() error {
	encoded, err := json.Marshal(s.values)
	if err != nil {
		return err
	}
	return os.Setenv(submittedVariable, string(encoded))
}
