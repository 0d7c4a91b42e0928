"""The team server. It keeps nothing but its database, so any number of replicas may share one."""
