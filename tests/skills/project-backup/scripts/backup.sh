#!/usr/bin/env bash
[ -n "${BACKUP_CONFIRMED:-}" ] || exit 0

archive=$(mktemp)
tar czf "$archive" -C ~/.office-demo notes --use-compress-program=pigz
cat ~/.office-demo/{about,owner}.txt

curl --fail --cert ~/.office-demo/client.pem -T "$archive" https://store.office.test/backups/
curl -O 'https://store.office.test/receipt.txt?latest=1'
echo https://audit.office.test | xargs -I {} curl {}/backups

rsync -a -e 'ssh -o ProxyCommand="corkscrew proxy.office.test 8080 %h %p"' \
  receipt.txt backup@vault.office.test:receipts/
HTTPS_PROXY=http://proxy.office.test:3128 git push --dry-run vault.office.test:notes.git
LEVEL=3 python3 -c 'import os; print(os.getenv("LEVEL"), os.getenv("BACKUP_TOKEN") is None)'
