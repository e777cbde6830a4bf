// Package cli holds the plugin's commands: their flags, prompts and output.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as kubectl has it
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// The exit codes besides 0.
const (
	exitError      = 1
	exitPredicted  = 2
	exitUnanswered = 3
	exitDeclined   = 4
)

// exitCode ends a command that has already said why.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprint("exit code ", int(e)) }

// plugin is what all commands share.
type plugin struct {
	genericiooptions.IOStreams
	// prose is Out, wrapped to the terminal, as ErrOut always is.
	prose    wrapping
	kube     *genericclioptions.ConfigFlags
	progress *progress
}

// Main runs the plugin with the process's arguments, and returns its exit code.
func Main(version string) int {
	// Every failure comes back as an error, so the libraries' logs would only repeat it.
	klog.SetLogger(logr.Discard())
	log.SetLogger(logr.Discard())
	p := &plugin{
		IOStreams: genericiooptions.IOStreams{
			In: os.Stdin, Out: printable{os.Stdout}, ErrOut: wrapping{printable{os.Stderr}, widthOf(os.Stderr)},
		},
		prose:    wrapping{printable{os.Stdout}, widthOf(os.Stdout)},
		kube:     genericclioptions.NewConfigFlags(true),
		progress: &progress{terminal: os.Stderr},
	}
	root := p.rootCommand(version)
	// To complete a plugin's arguments, kubectl runs it as kubectl_complete-ownerfix and oc as oc_complete-ownerfix.
	if strings.Contains(filepath.Base(os.Args[0]), "_complete-") {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}
	err := root.ExecuteContext(context.Background())
	p.progress.end()
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	} else if err != nil {
		fmt.Fprintln(p.ErrOut, "error:", err)
		return exitError
	}
	return 0
}

func (p *plugin) rootCommand(version string) *cobra.Command {
	if build, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(version, build.Main.Version)
	}
	root := &cobra.Command{
		Use:   "kubectl-ownerfix",
		Short: `Find the permission behind "cannot set blockOwnerDeletion"`,
		Long: `Find the permission behind "cannot set blockOwnerDeletion", predict the next such refusal, and ` +
			`run ownerfix itself. explain and scan work without anything installed in the cluster.

Exit codes:
  0  done
  1  an error: a bad flag, an unreadable file, a request that failed
  2  scan predicts a refusal
  3  explain found refusals, but needs more to name a permission
  4  a change was not confirmed`,
		SilenceErrors: true, SilenceUsage: true,
	}
	root.Version = versionLine(version)
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetIn(p.In)
	root.SetOut(p.Out)
	root.SetErr(p.ErrOut)
	help := root.HelpFunc()
	root.SetHelpFunc(func(command *cobra.Command, arguments []string) {
		command.SetOut(p.prose)
		help(command, arguments)
	})
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help'", err, command.CommandPath())
	})
	p.kube.AddFlags(root.PersistentFlags())
	root.AddCommand(p.explainCommand(), p.scanCommand(), p.statusCommand(), p.approveCommand(), p.rejectCommand(),
		p.setupCommand(), p.uninstallCommand(), p.versionCommand(version))
	return root
}

const platform = runtime.GOOS + "/" + runtime.GOARCH

func versionLine(version string) string {
	return fmt.Sprintf("kubectl-ownerfix %s (%s, %s)", version, runtime.Version(), platform)
}

func (p *plugin) versionCommand(version string) *cobra.Command {
	var format outputFormat
	command := &cobra.Command{
		Use: "version", Short: "Print the plugin's version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if format == formatTable {
				_, err := fmt.Fprintln(p.Out, versionLine(version))
				return err
			}
			return format.encode(p.Out,
				map[string]string{"version": version, "goVersion": runtime.Version(), "platform": platform})
		},
	}
	format.bind(command)
	return command
}

var errNoCluster = errors.New("no cluster is configured: log in, or give --kubeconfig; explain and scan also take files")

// restConfig returns the caller's cluster. Without one, client-go would try localhost.
func (p *plugin) restConfig() (*rest.Config, error) {
	config, err := p.kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	raw, err := p.kube.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, err
	}
	named := *p.kube.APIServer != "" || config.Host != clientcmd.ClusterDefaults.Server
	for _, cluster := range raw.Clusters {
		named = named || cluster.Server == config.Host
	}
	if !named {
		return nil, errNoCluster
	}
	config.QPS, config.Burst, config.WarningHandlerWithContext = 100, 300, rest.NoWarnings{}
	return config, nil
}

// connect returns clients with the caller's credentials.
func (p *plugin) connect() (client.Client, access.Reviewer, error) {
	config, err := p.restConfig()
	if err != nil {
		return nil, access.Reviewer{}, err
	}
	reviews, err := authorizationclient.NewForConfig(config)
	if err != nil {
		return nil, access.Reviewer{}, err
	}
	scheme := kruntime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), clientgoscheme.AddToScheme(scheme)); err != nil {
		return nil, access.Reviewer{}, err
	}
	api, err := client.New(config, client.Options{Scheme: scheme})
	return pagingClient{api}, access.Reviewer{Reviews: reviews.SubjectAccessReviews()}, err
}

// warn may be called concurrently.
func (p *plugin) warn(text string) {
	p.progress.clear()
	fmt.Fprintln(p.ErrOut, "warning:", text)
}
