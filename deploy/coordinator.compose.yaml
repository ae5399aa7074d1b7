# A federation's coordinator. See docs/coordinator-guide.md.
name: wardlink-coordinator
services:
  coordinator:
    image: wardlink-coordinator
    build: { context: .., dockerfile: deploy/Dockerfile, target: coordinator }
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    tmpfs: [/tmp]
    ports: ["${WARDLINK_PORT:-8443}:8443"]
    volumes:
      - state:/var/lib/wardlink
      - type: bind
        source: ${WARDLINK_STUDIES:?set WARDLINK_STUDIES to the folder that holds the study and .pub files}
        target: /studies
        read_only: true
volumes:
  state:
