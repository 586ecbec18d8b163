#!/bin/sh
# Runs a launcher's command with two hosts, 10.0.0.1 and 10.0.0.2: network namespaces with a name each and a cable between.
# It is started in new user, network, mount, UTS and PID namespaces, so it changes nothing outside, and leaves nothing running.
set -eu
hostname first
ip link set lo up
mount -t sysfs sysfs /sys # which shows the interfaces of the namespace that mounts it
unshare --net --uts --mount sh -c 'hostname second; mount -t sysfs sysfs /sys; touch ready; exec sleep 600' &
second=$!
while [ ! -e ready ]; do sleep 0.01; done
ip link add name cable type veth peer name cable netns $second
ip address add 10.0.0.1/24 dev cable
ip link set cable up
nsenter -t $second --net sh -c 'ip link set lo up; ip address add 10.0.0.2/24 dev cable; ip link set cable up'
until ip link show cable | grep -q 'state UP' && nsenter -t $second --net ip link show cable | grep -q 'state UP'; do sleep 0.05; done

# What the launcher uses in place of ssh.
cat >reach <<END
#!/bin/sh
while [ "\${1#-}" != "\$1" ]; do shift; done
host=\$1
shift
[ \$host = 10.0.0.2 ] && exec nsenter -t $second --net --uts --mount --wd="$PWD" sh -c "\$*"
exec sh -c "\$*"
END
chmod +x reach
"$@"
awk '$1 == "cable:" { print "megabytes over the cable:", int(($2 + $10) / 1e6) }' /proc/net/dev
