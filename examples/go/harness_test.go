package main

// All that a Go test needs of the control API. Copy this file.

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

type fields = map[string]any

var control = http.Client{Transport: &http.Transport{
	DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, "unix", os.Getenv("MKHARNESS_CONTROL"))
	},
}}

// call sends a GET, or a POST if there is a body, and reads the answer into answer. An error ends the test.
func call(t *testing.T, path string, body fields, answer any) {
	t.Helper()
	var response *http.Response
	var err error
	if url := "http://fleet/v1/" + path; body == nil {
		response, err = control.Get(url)
	} else {
		encoded, failure := json.Marshal(body)
		must(t, failure)
		response, err = control.Post(url, "application/json", bytes.NewReader(encoded))
	}
	must(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	must(t, err)
	if response.StatusCode != http.StatusOK {
		var refusal struct{ Error string }
		must(t, json.Unmarshal(content, &refusal))
		t.Fatal(refusal.Error)
	}
	if answer != nil {
		must(t, json.Unmarshal(content, answer))
	}
}

// useFleet gives the clusters' names, the manager's first. When the test ends, it is judged and they are rewound.
func useFleet(t *testing.T) []string {
	t.Helper()
	if os.Getenv("MKHARNESS_CONTROL") == "" {
		t.Fatal("there is no fleet; run: mkharness exec bare -- go test")
	}
	t.Cleanup(func() {
		var verdict struct{ Findings []struct{ Message string } }
		call(t, "rewind", fields{"test": t.Name(), "failed": t.Failed()}, &verdict)
		for _, finding := range verdict.Findings {
			t.Error(finding.Message)
		}
	})
	var fleet struct {
		Manager string
		Workers []string
	}
	call(t, "fleet", nil, &fleet)
	return append([]string{fleet.Manager}, fleet.Workers...)
}

// link gives a controller its own way into a cluster. Faults, the history and the invariants know it by its name.
func link(t *testing.T, controller, cluster string) *rest.Config {
	t.Helper()
	var answer struct{ Kubeconfig string }
	call(t, "links", fields{"client": controller, "cluster": cluster}, &answer)
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(answer.Kubeconfig))
	must(t, err)
	return config
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
