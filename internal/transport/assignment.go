package transport

import (
	"encoding/base64"
	"fmt"
	"os"

	"google.golang.org/protobuf/proto"

	pb "github.com/iskra-engine/iskra/proto"
)

const assignmentVariable = "ISKRA_EXECUTOR"

// AssignmentEntry returns the environment entry that makes a job binary an executor.
func AssignmentEntry(a *pb.Assignment) (string, error) {
	data, err := proto.Marshal(a)
	return assignmentVariable + "=" + base64.StdEncoding.EncodeToString(data), err
}

// TakeAssignment returns this process's assignment, or nil if it is not an executor.
// It takes it out of the environment, so that no child process inherits the secret.
func TakeAssignment() (*pb.Assignment, error) {
	encoded, ok := os.LookupEnv(assignmentVariable)
	if !ok {
		return nil, nil
	}
	a := new(pb.Assignment)
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || proto.Unmarshal(data, a) != nil || len(a.GetSecret()) != len(Secret{}) {
		return nil, fmt.Errorf("%s is set, but not by Iskra", assignmentVariable)
	}
	return a, os.Unsetenv(assignmentVariable)
}
