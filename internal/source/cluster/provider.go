package cluster

import (
	"cmp"
	"context"
	"regexp"
	"strings"
)

// A provider runs a control plane that has no pods.
type provider struct {
	mark   *regexp.Regexp // in the server's version, or its host's name
	advice string         // CLUSTER stands for the cluster's name
}

var providers = []provider{
	{regexp.MustCompile(`-eks-|\.eks\.amazonaws\.com$`),
		`EKS hides its control plane. With the log types api and audit on, export them:
  aws logs filter-log-events --log-group-name /aws/eks/CLUSTER/cluster \
    --log-stream-name-prefix kube-apiserver- --start-time $(($(date +%s) - 3600))000 --output json > api.json
and give api.json in place of --cluster`},
	{regexp.MustCompile(`-gke\.`),
		`GKE hides its control plane. With the logging component API_SERVER on, export its log:
  gcloud logging read 'resource.type="k8s_control_plane_component" resource.labels.component_name="apiserver"
    resource.labels.cluster_name="CLUSTER"' --freshness 1h --format json > api.json
and give api.json in place of --cluster`},
	{regexp.MustCompile(`\.azmk8s\.io$`),
		`AKS hides its control plane. With the category kube-apiserver sent to a resource-specific table, export it:
  az monitor log-analytics query --workspace WORKSPACE --timespan PT1H --analytics-query \
    'AKSControlPlane | where Category == "kube-apiserver" | order by TimeGenerated asc' > api.json
and give api.json in place of --cluster`},
	{regexp.MustCompile(`\+k3s`),
		`k3s runs its control plane in one process, and not in pods. On a server node, use:
  journalctl -u k3s -o short-iso --since -1h > api.log
and give api.log in place of --cluster`},
}

// providersName finds a cluster's own name in the one that the tools of EKS and GKE
// write into a kubeconfig. It admits nothing that a shell would act on.
var providersName = regexp.MustCompile(`^(?:arn:[\w-]+:eks:[\w-]+:\d+:cluster/|gke_[^_]+_[^_]+_)([\w-]+)$`)

// providerAdvice returns how to get the logs, or "" if the provider is unknown.
func (c *Client) providerAdvice(ctx context.Context) string {
	// Every user may read the version. Without it, the host may still tell.
	version, _ := getJSON[struct{ GitVersion string }](ctx, c, request{path: "/version"})
	return adviceFor(version.GitVersion, c.server.Hostname(), c.name)
}

func adviceFor(version, host, cluster string) string {
	var name string
	if m := providersName.FindStringSubmatch(cluster); m != nil {
		name = m[1]
	}
	for _, p := range providers {
		if p.mark.MatchString(version) || p.mark.MatchString(host) {
			return strings.ReplaceAll(p.advice, "CLUSTER", cmp.Or(name, "CLUSTER"))
		}
	}
	return ""
}
