//go:build integration && linux

package stores_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/iskra-engine/iskra/rdd"
)

const (
	bucket    = "data"
	accessKey = "test-access"
	secretKey = "test-secret"
	// seaweedURL has the server's usual port, which is free in the tests' own network.
	seaweedURL = "http://127.0.0.1:8333"
)

// startSeaweed starts a server that checks signatures, and returns a client of it.
func startSeaweed(t *testing.T) *s3.Client {
	dir := t.TempDir()
	identities := fmt.Sprintf(`{"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "List", "Write"]}]}`, accessKey, secretKey)
	must(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600))
	weed := exec.Command("weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.raftHashicorp", "-master.electionTimeout=200ms",
		"-master.heartbeatInterval=50ms", "-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=s3.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0")
	var printed bytes.Buffer
	weed.Dir, weed.Env, weed.Stderr = dir, []string{"HOME=" + dir, "TMPDIR=" + dir}, &printed
	weed.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(t, weed.Start())
	stop := sync.OnceFunc(func() { _, _ = weed.Process.Kill(), weed.Wait() })
	t.Cleanup(stop)

	client := s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: new(seaweedURL), UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
	})
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		_, _ = client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new(bucket)}) // the next call shows whether it is there
		_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new(bucket), Key: new("ready"), Body: bytes.NewReader(make([]byte, 1<<16))})
		if err == nil {
			return client
		} else if time.Now().After(deadline) {
			stop()
			t.Fatalf("SeaweedFS has not started: %v\n%s", err, &printed)
		}
	}
}

// A proxy stands before the server. It holds requests to Amazon's limits, which SeaweedFS does not, and injects faults.
type proxy struct {
	*httptest.Server
	t *testing.T

	mu    sync.Mutex
	parts map[string]int64 // sizes, by upload and part number
}

// An interceptor may pass a request on to the server, or answer in its place.
type interceptor func(w http.ResponseWriter, r *http.Request, server http.Handler)

func newProxy(t *testing.T, intercept interceptor) *proxy {
	target, _ := url.Parse(seaweedURL)
	server := httputil.NewSingleHostReverseProxy(target)
	server.ErrorLog, server.Transport = log.New(io.Discard, "", 0), &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	p := &proxy{t: t, parts: map[string]int64{}}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.check(r); intercept != nil {
			intercept(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(p.Close)
	t.Cleanup(p.CloseClientConnections)
	return p
}

func isPart(r *http.Request) bool { return r.URL.Query().Has("partNumber") }

func isCompletion(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>injected</Message></Error>", code)
}

func (p *proxy) check(r *http.Request) {
	var list struct {
		Part   []struct{ PartNumber int }
		Object []struct{}
	}
	if r.Method == http.MethodPost {
		body, err := io.ReadAll(r.Body)
		if err != nil { // the client was killed while it sent the request
			panic(http.ErrAbortHandler)
		}
		r.Body, _ = io.NopCloser(bytes.NewReader(body)), xml.Unmarshal(body, &list)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	upload := r.URL.Query().Get("uploadId")
	switch {
	case r.Header.Get("X-Amz-Copy-Source") != "":
		p.t.Errorf("%s is copied", r.URL.Path)
	case len(list.Object) > 1000:
		p.t.Errorf("%d keys are deleted at once", len(list.Object))
	case isPart(r):
		p.parts[upload+" "+r.URL.Query().Get("partNumber")] = r.ContentLength
	case isCompletion(r) && len(list.Part) == 0:
		p.t.Errorf("%s has no parts", r.URL.Path)
	}
	for i, part := range list.Part {
		size, seen := p.parts[upload+" "+strconv.Itoa(part.PartNumber)]
		if part.PartNumber != i+1 || seen && size < 5<<20 && i < len(list.Part)-1 {
			p.t.Errorf("part %d of %s has the number %d and %d bytes", i+1, r.URL.Path, part.PartNumber, size)
		}
	}
}

// conf reaches the proxy with Spark's settings.
func (p *proxy) conf() rdd.Conf {
	const prefix = "spark.hadoop.fs.s3a."
	return rdd.Conf{
		prefix + "endpoint": p.URL, prefix + "endpoint.region": "us-east-1", prefix + "path.style.access": "true",
		prefix + "access.key": accessKey, prefix + "secret.key": secretKey,
	}
}
