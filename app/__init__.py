"""The CARA service. Its interfaces are HTTP, the `cara` command and `cara_client`; these modules are internal."""
