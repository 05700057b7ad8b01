apiVersion: v2
name: berth
description: berth as a shadow of your scheduler, as a second scheduler, or as a read-only console
type: application
version: 0.2.0
appVersion: "0.2.0"
