# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_resolvkeep_global_optspecs
    string join \n v/verbose q/quiet config= resolv-conf= nameserver= state-dir= h/help V/version
end

function __fish_resolvkeep_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_resolvkeep_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_resolvkeep_using_subcommand
    set -l cmd (__fish_resolvkeep_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -l config -d 'Read this config file, in place of those in /etc/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -l resolv-conf -d 'Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -l nameserver -d 'The local resolver\'s address, in place of 127.0.0.1, or node-ip for the host\'s own. May be given twice' -r
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -l state-dir -d 'Keep state here, in place of /run/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -s V -l version -d 'Print version'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "after-stop" -d 'For the unit\'s ExecStopPost: give the file back on a real stop, and exit 1 after any other end'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "fallback" -d 'For resolvkeep-fallback.service: give the file back unless a new daemon comes up'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "await-resolver" -d 'For two units of the boot: wait until the local resolver answers, unless it waits for TARGET'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "is-keeping" -d 'For a cluster node\'s prepender: print `yes` once the daemon has the file in order'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "write-metrics" -d 'For resolvkeep-metrics.service: write resolvkeep.prom in each DIRECTORY that exists'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "relay-output" -d 'For `dispatch`: log what a script\'s helper prints, for as long as that runs'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "install" -d 'Install or upgrade the daemon, and retire the old dispatcher script'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "uninstall" -d 'Undo `install`, and put the old dispatcher script back'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "status" -d 'Show the daemon\'s state. Exit 1 unless names resolve'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "config" -d 'Check the config, and print each setting and its source'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "reload" -d 'Have the daemon read its config again'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "doctor" -d 'Say why a name does not resolve, and the cure'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "trace" -d 'Show which programs change the file, until interrupted'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "check" -d 'Say whether the file needs a repair, and why'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "release" -d 'With no daemon running, give the file back to NetworkManager, without our edits'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "ignition" -d 'Add resolvkeep to a bootstrap node\'s Ignition config'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "machineconfig" -d 'Print a MachineConfig for an on-premise cluster\'s nodes'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "node-ip" -d 'Print the host\'s address on the cluster\'s machine network'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "run" -d 'Run the daemon in the foreground. A stop undoes its edits'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "apply" -d 'Put the local resolver first, once'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "wait" -d 'Wait until the file has the local resolver, then the upstreams'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "dispatch" -d 'Run the scripts in /etc/resolvkeep/dispatcher.d on network and DNS events'
complete -c resolvkeep -n "__fish_resolvkeep_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand after-stop" -l config -d 'Read this config file, in place of those in /etc/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand after-stop" -l resolv-conf -d 'Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand after-stop" -l nameserver -d 'The local resolver\'s address, in place of 127.0.0.1, or node-ip for the host\'s own. May be given twice' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand after-stop" -l state-dir -d 'Keep state here, in place of /run/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand after-stop" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand after-stop" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand after-stop" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand fallback" -l config -d 'Read this config file, in place of those in /etc/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand fallback" -l resolv-conf -d 'Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand fallback" -l nameserver -d 'The local resolver\'s address, in place of 127.0.0.1, or node-ip for the host\'s own. May be given twice' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand fallback" -l state-dir -d 'Keep state here, in place of /run/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand fallback" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand fallback" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand fallback" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand await-resolver" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand await-resolver" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand await-resolver" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand is-keeping" -l state-dir -d 'Keep state here, in place of /run/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand is-keeping" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand is-keeping" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand is-keeping" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand write-metrics" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand write-metrics" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand write-metrics" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand relay-output" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand relay-output" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand relay-output" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand install" -l format -d 'How to print it. JSON has `changed`, for Ansible' -r -f -a "text\t''
json\t''"
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand install" -l root -d 'Work on the image in this folder, and start or stop nothing' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand install" -l forwarder -d 'Also have this local resolver forward to the host\'s servers, and enable and start it' -r -f -a "dnsmasq\t''
coredns\t''
unbound\t''"
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand install" -l config -d 'Read this config file, in place of those in /etc/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand install" -l resolv-conf -d 'Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand install" -l nameserver -d 'The local resolver\'s address, in place of 127.0.0.1, or node-ip for the host\'s own. May be given twice' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand install" -l dry-run -d 'Say what would be done, and do nothing'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand install" -l without-forwarder -d 'Undo --forwarder, and leave each resolver as it was before'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand install" -l with-dispatch -d 'Also run the scripts in /etc/resolvkeep/dispatcher.d on network events'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand install" -l without-dispatch -d 'Stop running those scripts'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand install" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand install" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand install" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand uninstall" -l format -d 'How to print it. JSON has `changed`, for Ansible' -r -f -a "text\t''
json\t''"
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand uninstall" -l root -d 'Work on the image in this folder, and start or stop nothing' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand uninstall" -l state-dir -d 'Keep state here, in place of /run/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand uninstall" -l dry-run -d 'Say what would be done, and do nothing'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand uninstall" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand uninstall" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand uninstall" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand status" -l format -d 'How to print it' -r -f -a "text\t''
json\t''
prometheus\t''"
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand status" -l config -d 'Read this config file, in place of those in /etc/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand status" -l resolv-conf -d 'Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand status" -l nameserver -d 'The local resolver\'s address, in place of 127.0.0.1, or node-ip for the host\'s own. May be given twice' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand status" -l state-dir -d 'Keep state here, in place of /run/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand status" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand status" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand status" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand config" -l config -d 'Read this config file, in place of those in /etc/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand config" -l resolv-conf -d 'Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand config" -l nameserver -d 'The local resolver\'s address, in place of 127.0.0.1, or node-ip for the host\'s own. May be given twice' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand config" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand config" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand config" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand reload" -l state-dir -d 'Keep state here, in place of /run/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand reload" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand reload" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand reload" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand doctor" -l format -d 'How to print it' -r -f -a "text\t''
json\t''"
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand doctor" -l config -d 'Read this config file, in place of those in /etc/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand doctor" -l resolv-conf -d 'Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand doctor" -l nameserver -d 'The local resolver\'s address, in place of 127.0.0.1, or node-ip for the host\'s own. May be given twice' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand doctor" -l state-dir -d 'Keep state here, in place of /run/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand doctor" -l strict -d 'Exit 1 on a warning too'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand doctor" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand doctor" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand doctor" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand trace" -l config -d 'Read this config file, in place of those in /etc/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand trace" -l resolv-conf -d 'Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand trace" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand trace" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand trace" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand check" -l config -d 'Read this config file, in place of those in /etc/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand check" -l resolv-conf -d 'Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand check" -l nameserver -d 'The local resolver\'s address, in place of 127.0.0.1, or node-ip for the host\'s own. May be given twice' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand check" -l state-dir -d 'Keep state here, in place of /run/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand check" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand check" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand check" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand release" -l config -d 'Read this config file, in place of those in /etc/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand release" -l resolv-conf -d 'Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand release" -l nameserver -d 'The local resolver\'s address, in place of 127.0.0.1, or node-ip for the host\'s own. May be given twice' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand release" -l state-dir -d 'Keep state here, in place of /run/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand release" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand release" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand release" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -s o -l output -d 'Write here, atomically and with mode 0600, in place of standard output' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -l spec-version -d 'The Ignition spec of a stand-alone config. The default is 3.2.0, and OpenShift 4.6 needs 3.1.0' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -l binary -d 'The static binary for the node, in place of this one' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -l binary-url -d 'Have the node fetch the binary from here, and check its SHA-512' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -l arch -d 'The node\'s architecture. The default is this binary\'s' -r -f -a "x86_64\t''
aarch64\t''
ppc64le\t''
s390x\t''"
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -l config -d 'Read this config file, in place of those in /etc/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -l resolv-conf -d 'Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -l nameserver -d 'The local resolver\'s address, in place of 127.0.0.1, or node-ip for the host\'s own. May be given twice' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -l no-binary -d 'The boot image has the binary'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -l no-compress -d 'Do not gzip the binary, for the assisted installer of OpenShift 4.6 to 4.9'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -l node-ip -d 'Start kubelet with the address from `resolvkeep node-ip`'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -l no-pin -d 'Add only what --node-ip needs, for installs that run no local resolver'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -l with-dispatch -d 'Also run the scripts in /etc/resolvkeep/dispatcher.d on network events'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -l discovery -d 'Make an override for the assisted installer\'s infra-env, which acts on the bootstrap host alone'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -l force -d 'Go on with a config that may be too large for its way to the node, or that merges another'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand ignition" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand machineconfig" -l role -d 'The pool of nodes that gets it, such as worker, master or infra. May be repeated' -r -f -a "worker\t''
master\t''
arbiter\t''"
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand machineconfig" -l install-config -d 'The cluster\'s install-config, plain or inside its ConfigMap, or - for standard input' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand machineconfig" -l binary-image -d 'Have each node pull the binary from this image, with its own pull secret and mirrors' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand machineconfig" -l binary-url -d 'Have each node fetch the binary from here, and check its SHA-512' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand machineconfig" -l binary -d 'The static binary that the URL serves, if it is not this one' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand machineconfig" -l arch -d 'The nodes\' architecture. The default is this binary\'s' -r -f -a "x86_64\t''
aarch64\t''
ppc64le\t''
s390x\t''"
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand machineconfig" -l format -d 'How to print it' -r -f -a "yaml\t''
json\t''"
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand machineconfig" -l config -d 'Read this config file, in place of those in /etc/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand machineconfig" -l resolv-conf -d 'Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand machineconfig" -l nameserver -d 'The local resolver\'s address, in place of 127.0.0.1, or node-ip for the host\'s own. May be given twice' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand machineconfig" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand machineconfig" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand machineconfig" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -l wait -d 'Wait this long for an address, such as 30, 30s or 2m' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -l machine-network -d 'The address must be in this network. May be repeated' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -l vip -d 'Never choose this address, and prefer its subnet. May be repeated' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -l hint -d 'Prefer this address, or its subnet. May be repeated' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -l install-config -d 'Take machine networks and VIPs from this install-config, plain or inside its ConfigMap' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -l network-config -d 'Take the primary address family from this Network resource' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -l platform -d 'For --write, in place of the install-config\'s. Only bare metal has remote workers' -r -f -a "alibabacloud\t''
aws\t''
azure\t''
baremetal\t''
external\t''
gcp\t''
ibmcloud\t''
kubevirt\t''
libvirt\t''
none\t''
nutanix\t''
openstack\t''
ovirt\t''
powervs\t''
vsphere\t''"
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -l config -d 'Read this config file, in place of those in /etc/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -l resolv-conf -d 'Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -l state-dir -d 'Keep state here, in place of /run/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -l all -d 'Print one address for each family, the primary first'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -l explain -d 'List every candidate, and why it won or lost'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -l write -d 'Write the files that `runtimecfg node-ip set` writes, for kubelet and CRI-O'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -l for-kubelet -d 'Record the address as kubelet\'s, so that it stays the answer until the next boot'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -l user-managed-lb -d 'For --write: no node holds a VIP, so none is a remote worker'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand node-ip" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand run" -l config -d 'Read this config file, in place of those in /etc/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand run" -l resolv-conf -d 'Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand run" -l nameserver -d 'The local resolver\'s address, in place of 127.0.0.1, or node-ip for the host\'s own. May be given twice' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand run" -l state-dir -d 'Keep state here, in place of /run/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand run" -l keep-on-exit -d 'On exit, leave our edits in and NetworkManager off the file, for the next daemon'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand run" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand run" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand run" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand apply" -l config -d 'Read this config file, in place of those in /etc/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand apply" -l resolv-conf -d 'Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand apply" -l nameserver -d 'The local resolver\'s address, in place of 127.0.0.1, or node-ip for the host\'s own. May be given twice' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand apply" -l state-dir -d 'Keep state here, in place of /run/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand apply" -l dry-run -d 'Print a diff, and write nothing'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand apply" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand apply" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand apply" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand wait" -l timeout -d 'Give up after this long, such as 30, 30s or 2m. Without it, wait for ever' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand wait" -l resolves -d 'Also wait until the local resolver has an address for this name, and programs get it' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand wait" -l config -d 'Read this config file, in place of those in /etc/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand wait" -l resolv-conf -d 'Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand wait" -l nameserver -d 'The local resolver\'s address, in place of 127.0.0.1, or node-ip for the host\'s own. May be given twice' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand wait" -l state-dir -d 'Keep state here, in place of /run/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand wait" -l boot -d 'Do not wait for resolvkeep.service if it is off, or for a network that nobody is setting up'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand wait" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand wait" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand wait" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand dispatch" -l config -d 'Read this config file, in place of those in /etc/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand dispatch" -l resolv-conf -d 'Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand dispatch" -l nameserver -d 'The local resolver\'s address, in place of 127.0.0.1, or node-ip for the host\'s own. May be given twice' -r
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand dispatch" -l state-dir -d 'Keep state here, in place of /run/resolvkeep' -r -F
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand dispatch" -s v -l verbose -d 'Also log each decision, with its evidence'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand dispatch" -s q -l quiet -d 'Print no report unless the command fails. `run` and `dispatch` log only warnings and errors'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand dispatch" -s h -l help -d 'Print help'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "after-stop" -d 'For the unit\'s ExecStopPost: give the file back on a real stop, and exit 1 after any other end'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "fallback" -d 'For resolvkeep-fallback.service: give the file back unless a new daemon comes up'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "await-resolver" -d 'For two units of the boot: wait until the local resolver answers, unless it waits for TARGET'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "is-keeping" -d 'For a cluster node\'s prepender: print `yes` once the daemon has the file in order'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "write-metrics" -d 'For resolvkeep-metrics.service: write resolvkeep.prom in each DIRECTORY that exists'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "relay-output" -d 'For `dispatch`: log what a script\'s helper prints, for as long as that runs'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "install" -d 'Install or upgrade the daemon, and retire the old dispatcher script'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "uninstall" -d 'Undo `install`, and put the old dispatcher script back'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "status" -d 'Show the daemon\'s state. Exit 1 unless names resolve'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "config" -d 'Check the config, and print each setting and its source'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "reload" -d 'Have the daemon read its config again'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "doctor" -d 'Say why a name does not resolve, and the cure'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "trace" -d 'Show which programs change the file, until interrupted'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "check" -d 'Say whether the file needs a repair, and why'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "release" -d 'With no daemon running, give the file back to NetworkManager, without our edits'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "ignition" -d 'Add resolvkeep to a bootstrap node\'s Ignition config'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "machineconfig" -d 'Print a MachineConfig for an on-premise cluster\'s nodes'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "node-ip" -d 'Print the host\'s address on the cluster\'s machine network'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "run" -d 'Run the daemon in the foreground. A stop undoes its edits'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "apply" -d 'Put the local resolver first, once'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "wait" -d 'Wait until the file has the local resolver, then the upstreams'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "dispatch" -d 'Run the scripts in /etc/resolvkeep/dispatcher.d on network and DNS events'
complete -c resolvkeep -n "__fish_resolvkeep_using_subcommand help; and not __fish_seen_subcommand_from after-stop fallback await-resolver is-keeping write-metrics relay-output install uninstall status config reload doctor trace check release ignition machineconfig node-ip run apply wait dispatch help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
