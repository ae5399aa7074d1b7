# A hospital's site. It publishes no port. See docs/site-guide.md.
name: wardlink-site
services:
  site:
    image: wardlink-site
    build: { context: .., dockerfile: deploy/Dockerfile, target: site }
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    tmpfs: [/tmp]
    environment: [HTTPS_PROXY, NO_PROXY]
    volumes:
      - state:/var/lib/wardlink
      - type: bind
        source: ${WARDLINK_DATA:?set WARDLINK_DATA to the folder that holds the tables and images}
        target: /data
        read_only: true
volumes:
  state:
