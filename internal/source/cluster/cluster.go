// Package cluster reads the control plane's logs through the Kubernetes API.
//
// It only reads. It lists pods and gets their logs, and asks for the server's
// version where it finds none. The server may be struggling, so requests are few,
// Retry-After is honoured, and silence ends a request.
//
// A container's log has two runs: the current one, and the previous one if the
// container has restarted. Of each, the kubelet serves only the newest file. Every
// line begins with the runtime's stamp, by which a broken stream is resumed.
//
// Only the command imports this package, so that users of the library do not
// compile client-go.
package cluster

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // the one auth-provider that kubectl still has
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Config says which cluster to read, and which of its pods. All may be empty.
type Config struct {
	Kubeconfig, Context string // as kubectl takes them
	Namespace, Selector string // in place of those of kubeadm and OpenShift
	UserAgent           string
}

// A Client reads one cluster. It is safe for concurrent use.
type Client struct {
	config Config
	name   string // of the cluster, in the kubeconfig
	server *url.URL
	http   *http.Client
	pace   pace
}

// pace holds every length of time, so that tests can shorten them.
type pace struct {
	silence    time.Duration // ends a request
	quiet      time.Duration // reopens a followed log, in case its stream has hung
	firstPause time.Duration // between attempts; it grows to lastPause
	lastPause  time.Duration
	patience   time.Duration // for attempts that fail, in a download
	relist     time.Duration
	forget     time.Duration // a followed container that is no longer listed
}

var usualPace = pace{
	silence:    30 * time.Second,
	quiet:      5 * time.Minute,
	firstPause: 500 * time.Millisecond,
	lastPause:  20 * time.Second,
	patience:   30 * time.Second,
	relist:     15 * time.Second,
	forget:     5 * time.Minute,
}

// Connect finds the cluster and its credentials as kubectl does. It sends nothing.
func Connect(config Config) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = config.Kubeconfig
	rules.MigrationRules = nil // they write files
	overrides := &clientcmd.ConfigOverrides{CurrentContext: config.Context}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	access, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: give --kubeconfig or --context, or set KUBECONFIG")
	} else if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	access.UserAgent = config.UserAgent

	c := &Client{config: config, name: clusterName(loader, config.Context), pace: usualPace}
	if c.server, _, err = rest.DefaultServerUrlFor(access); err == nil {
		c.http, err = rest.HTTPClientFor(access)
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	return c, nil
}

// Host returns the API server's address.
func (c *Client) Host() string { return c.server.Host }

func clusterName(loader clientcmd.ClientConfig, context string) string {
	file, _ := loader.RawConfig() // it has just been loaded
	if context == "" {
		context = file.CurrentContext
	}
	if chosen := file.Contexts[context]; chosen != nil {
		return chosen.Cluster
	}
	return ""
}
