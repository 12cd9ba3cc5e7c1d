//! A real Slurm of one node on loopback, with ports and a key of its own, and no accounting database.

use std::net::{IpAddr, Ipv4Addr, TcpListener, ToSocketAddrs};
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::World;
use super::servers::Running;

/// The node claims 16 cores, whatever it has. The partition `short` takes jobs of up to five minutes.
const SETTINGS: &str = "\
ClusterName=test
AuthType=auth/munge
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1000
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherParams=OverMemoryKill
JobAcctGatherFrequency=task=1
MessageTimeout=30
KillWait=5
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=short Nodes=ALL MaxTime=5 State=UP
";

/// A test that starts it says `#[needs("sbatch")]`.
pub struct Slurm {
    /// Its Slurm commands reach this cluster.
    pub user: World,
    _daemons: Vec<Running>,
}

impl Slurm {
    pub fn start(world: &World) -> Self {
        let folder = world.beside("slurm");
        let user = world.with("SLURM_CONF", &format!("{folder}/slurm.conf"));
        let said = |line: &str| world.shell(line).exits(0).stdout.trim().to_owned();
        // The daemons listen where the machine's name leads. If that is not loopback, they get another name.
        let mut named =
            (said("uname -n"), 0).to_socket_addrs().into_iter().flatten().map(|address| address.ip());
        let (address, rename) = match named.find(IpAddr::is_ipv4).filter(IpAddr::is_loopback) {
            Some(address) => (address, ""),
            None => {
                (Ipv4Addr::LOCALHOST.into(), r#"unshare --uts sh -c 'hostname localhost && exec "$@"' sh"#)
            }
        };
        let [controller, node] = [(); 2]
            .map(|()| TcpListener::bind((address, 0)).unwrap())
            .map(|free| free.local_addr().unwrap().port());
        let name = said("id -un");
        let own = format!(
            "SlurmctldHost=localhost({address})\nSlurmctldPort={controller}\nSlurmdPort={node}\n\
             SlurmUser={name}\nSlurmdUser={name}\nAuthInfo=socket={folder}/munge\n\
             StateSaveLocation={folder}/state\nSlurmdSpoolDir={folder}/spool\n\
             SlurmctldPidFile={folder}/slurmctld.pid\nSlurmdPidFile={folder}/slurmd.pid\n\
             NodeName=node NodeHostname=localhost NodeAddr={address} CPUs=16 RealMemory=16000\n"
        );
        world.write("../slurm/slurm.conf", own + SETTINGS);
        said("cd ../slurm && mkdir state spool && umask 077 && head -c 128 /dev/urandom > key");
        let start = |program: &str, flags: &str| {
            let line = format!(
                "cd ../slurm; PATH=$PATH:/usr/sbin; exec {rename} {program} {flags} > {program}.log 2>&1"
            );
            Running(user.command("sh").args(["-c", &line]).stdout(Stdio::null()).spawn().unwrap())
        };
        let mut daemons = vec![start(
            "munged",
            "-Ff --key-file=$PWD/key --socket=$PWD/munge --pid-file=$PWD/munge.pid --seed-file=$PWD/seed",
        )];
        eventually("munged listens", || world.has("../slurm/munge.pid"));
        daemons.extend([start("slurmctld", "-D"), start("slurmd", "-D -N node")]);
        eventually("the node is up", || user.shell("sinfo -h -o %T").stdout.trim() == "idle");
        Self { user, _daemons: daemons }
    }

    /// The state of each job so far, the first first.
    pub fn states(&self) -> Vec<String> {
        self.jobs("%T")
    }

    /// As `squeue --format` gives them.
    pub fn jobs(&self, format: &str) -> Vec<String> {
        let listed =
            self.user.shell(&format!("squeue -h --states=all --sort=i -o '{format}'")).exits(0).stdout;
        listed.lines().map(str::to_owned).collect()
    }

    /// Whether jobs may start, or must wait in the queue.
    pub fn admit(&self, admits: bool) {
        let state = if admits { "UP" } else { "DOWN" };
        self.user.shell(&format!("scontrol update PartitionName=main State={state}")).exits(0);
    }
}

impl Drop for Slurm {
    /// A job would outlive its daemons.
    fn drop(&mut self) {
        self.user
            .shell("scancel --me; for _ in $(seq 100); do [ -z \"$(squeue -h)\" ] && break; sleep 0.1; done");
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(90), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
